fn main() -> std::io::Result<()> {
    let path = std::path::Path::new("results.json");
    hwid_files::replace(path, b"[]\n")?;
    assert_eq!(std::fs::read(path)?, b"[]\n");
    Ok(())
}
