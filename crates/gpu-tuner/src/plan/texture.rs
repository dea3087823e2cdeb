//! Textures and samplers, as far as they need no GPU API.

use serde::Deserialize;

use super::Element;

#[derive(Clone, Debug)]
pub struct Texture {
    pub format: Format,
    /// The width, the height, and the depth or the number of layers.
    pub extent: [u32; 3],
}

#[derive(Clone, Debug)]
pub struct Format {
    /// As WebGPU spells it, such as `rgba8unorm`.
    pub name: String,
    /// How one channel is stored.
    pub element: Element,
    pub(crate) channels: u64,
    /// Whether a shader sees its integers as fractions.
    pub is_normalized: bool,
}

/// How a sampler reads. In OpenCL the plain ones take coordinates in pixels, and the others from 0 to
/// 1, as all do in WGSL.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Filter {
    Linear,
    Nearest,
    LinearNormalized,
    NearestNormalized,
}

impl Filter {
    pub fn is_linear(self) -> bool {
        matches!(self, Self::Linear | Self::LinearNormalized)
    }
}

impl Texture {
    /// How many numbers it holds.
    pub fn numbers(&self) -> u64 {
        self.extent.iter().fold(self.format.channels, |len, &axis| len.saturating_mul(axis.into()))
    }
}

impl Format {
    pub fn new(name: &str) -> Result<Self, String> {
        let (layout, kind) = name.split_at(name.find(|c: char| c.is_ascii_digit()).unwrap_or(0));
        let channels = match layout {
            "r" => Some(1),
            "rg" => Some(2),
            "rgba" => Some(4),
            "bgra" if kind.starts_with("8unorm") => Some(4),
            _ => None,
        };
        let element = match kind {
            "8unorm-srgb" if channels == Some(4) => Some(Element::U8),
            "8unorm" | "8uint" => Some(Element::U8),
            "8snorm" | "8sint" => Some(Element::I8),
            "16unorm" | "16uint" => Some(Element::U16),
            "16snorm" | "16sint" => Some(Element::I16),
            "16float" => Some(Element::F16),
            "32uint" => Some(Element::U32),
            "32sint" => Some(Element::I32),
            "32float" => Some(Element::F32),
            _ => None,
        };
        let (Some(channels), Some(element)) = (channels, element) else {
            return Err(format!(
                "`{name}` is no texture format that a spec has; those are WebGPU's with 8, 16 or 32 \
                 bits in each channel, such as rgba8unorm, rgba16float and r32uint"
            ));
        };
        Ok(Self { name: name.into(), element, channels, is_normalized: kind.contains("norm") })
    }
}
