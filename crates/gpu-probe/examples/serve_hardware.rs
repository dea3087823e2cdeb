//! Serves this machine's hardware, for `fetch_hardware` and `hwid gate --url`.
//!
//! `cargo run -p gpu-probe --example serve_hardware -- 127.0.0.1:8080`

use tiny_http::{Response, Server};

fn main() -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    let address = std::env::args().nth(1).unwrap_or("127.0.0.1:8080".into());
    let json = serde_json::to_string(&gpu_probe::Hardware::probe())?;
    for request in Server::http(address)?.incoming_requests() {
        let (status, body) =
            if request.url() == "/hardware" { (200, json.as_str()) } else { (404, "") };
        // A client that has gone away is no reason to stop serving.
        let _ = request.respond(Response::from_string(body).with_status_code(status));
    }
    Ok(())
}
