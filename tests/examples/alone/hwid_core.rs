fn main() {
    assert_eq!(hwid_core::identify("NVIDIA H100 PCIe").model.as_deref(), Some("h100-pcie"));
}
