fn main() {
    let profile = forge_profile::wgpu31::profile(&forge_profile::wgpu31::adapters()[0]);
    println!("{}: {}", profile.adapter.name, profile.topology_hash().unwrap());
}
