use hwid_process::{End, Supervisor};

fn main() -> std::io::Result<()> {
    let mut command = std::process::Command::new("cargo");
    let transcript = Supervisor::new().capture(command.arg("--version"))?;
    assert!(matches!(transcript.end, End::Exited(status) if status.success()));
    Ok(())
}
