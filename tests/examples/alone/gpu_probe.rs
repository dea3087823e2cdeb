fn main() {
    assert!(gpu_probe::detect().sources.iter().any(|source| source.name == "nvml"));
    println!("{}", gpu_probe::Hardware::probe().one_line());
}
