fn main() {
    println!("{}", opencl_info::platforms().devices().next().unwrap().device.name);
}
