fn main() {
    let survey = hwid_cuda::survey();
    assert!(!survey.targets.is_empty() || survey.detail.is_some());
    println!("{survey:?}");
}
