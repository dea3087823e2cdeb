use tuner_engine::{Brief, Done, Reply, Search, Task};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let space = tuner_engine::Space::builder().param("TILE", [8, 16]).build()?;
    let mut search = Search::new(Brief::new("tiles", space))?;
    loop {
        let reply = match search.ask() {
            Task::Stop => break,
            Task::Sample { configuration, .. } => {
                Reply::Score(1e9 / configuration.params.float("TILE").unwrap())
            }
            _ => Reply::Nothing,
        };
        search.tell(Done { result: Ok(reply), cost: std::time::Duration::from_millis(1) });
    }
    assert_eq!(search.outcome()?.configuration.to_string(), "TILE=16");
    Ok(())
}
