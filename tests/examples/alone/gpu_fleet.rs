use gpu_fleet::{ErrorKind, Fleet, Hwid, Slurm};

fn main() {
    assert_eq!(gpu_fleet::node_list(["n2", "n1"]), "n[1-2]");
    let fleet = Fleet::on_slurm(Slurm::new(), Hwid::Send("no-such-binary".into()));
    assert_eq!(fleet.plan_survey().unwrap_err().kind(), ErrorKind::Input);
}
