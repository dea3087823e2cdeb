//! Asks another machine for its summary, over HTTP.

use std::time::Duration;

use hwid_core::text;
use ureq::tls::{RootCerts, TlsConfig};

use crate::Hardware;

const MAX_BODY_BYTES: u64 = 64 << 10;

/// Why a remote machine's hardware could not be read. The message names the URL and the cause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("GET {url}: {cause}")]
pub struct FetchError {
    url: String,
    cause: String,
}

/// Like [`try_fetch_hardware`], but every error gives [`Hardware::unknown`].
pub fn fetch_hardware(base_url: &str, timeout: Duration) -> Hardware {
    try_fetch_hardware(base_url, timeout).unwrap_or_default()
}

/// Reads [`Hardware`] as JSON from `GET {base_url}/hardware`. HTTPS trusts the system's roots.
///
/// # Errors
///
/// If the whole exchange takes longer than `timeout`, the connection fails, the status is no
/// success, or the body is past 64 KiB or is no JSON object of this shape.
pub fn try_fetch_hardware(base_url: &str, timeout: Duration) -> Result<Hardware, FetchError> {
    let url = format!("{}/hardware", base_url.trim_end_matches('/'));
    get(&url, timeout).map_err(|cause| FetchError {
        url: text::excerpt(&text::without_credentials(&url), 200),
        cause: text::excerpt(&cause.to_string(), 300),
    })
}

fn get(url: &str, timeout: Duration) -> Result<Hardware, Box<dyn std::error::Error>> {
    let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier);
    let timeout = Some(timeout.min(crate::probe::LONGEST_TIMEOUT));
    let agent = ureq::Agent::config_builder()
        .timeout_global(timeout)
        .tls_config(tls.build())
        .build()
        .new_agent();
    let mut response = agent.get(url).call()?;
    if !response.status().is_success() {
        return Err(format!("http status: {}", response.status().as_u16()).into());
    }
    let body = text::read(response.body_mut().as_reader(), MAX_BODY_BYTES)?;
    // Through a map, because serde would take an array for a struct.
    serde_json::from_str::<serde_json::Map<_, _>>(&body)
        .and_then(|object| serde_json::from_value(object.into()))
        .map_err(|error| format!("the body is not hardware JSON: {error}").into())
}
