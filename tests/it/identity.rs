//! One card is one card whatever it is called, and an adapter with no name is none in particular.

use std::fs;

use forge_profile::{DeviceType, PlainAdapter};
use hwid_core::{Api, FieldHasher, Target, TargetKind, Uuid};
use opencl_info::{OpenCLDevice, OpenCLDeviceInfo, OpenCLDeviceType};
use tuner_cache::internal;
use tuner_cache::{
    Bundle, CacheError, Origin, Program, Query, Record, StaticProgramShape, TunerCache,
    WorkgroupLimits, WorkgroupSize,
};

const DEFAULT: WorkgroupSize = WorkgroupSize::ONE;
const MI355X: Option<&str> = Some("AMD Instinct MI355X");
const GENERIC: Option<&str> = Some("AMD Radeon Graphics");

fn query(target: &Target, items: u32) -> Query {
    let shape = StaticProgramShape::new([items, 1, 1]);
    Query::new(target, &Program::opaque("", "k"), shape, WorkgroupLimits::WEBGPU)
}

fn record(target: &Target) -> Record {
    Record::of_configuration(&query(target, 4096), WorkgroupSize::new([128, 1, 1]).unwrap().into())
}

/// Three caches that have `record` from a bundle: behind it, on its disk, and in its memory.
fn shipped(record: Record, dir: &tempfile::TempDir) -> [TunerCache; 3] {
    let text = Bundle::from_iter([record]).to_toml().unwrap();
    let [on_disk, in_memory] = [TunerCache::open(dir.path()), TunerCache::in_memory()];
    on_disk.import(&text.parse().unwrap()).unwrap();
    in_memory.import(&text.parse().unwrap()).unwrap();
    [TunerCache::in_memory().with_bundle(text), on_disk, in_memory]
}

fn amd(board: Option<&str>, name: &str, compute_units: u32) -> Target {
    let mut info = OpenCLDeviceInfo::from(OpenCLDevice {
        device_id: 0,
        name: name.into(),
        vendor: "Advanced Micro Devices, Inc.".into(),
        device_type: OpenCLDeviceType::GPU,
        compute_units,
        max_work_group_size: 256,
        max_work_item_dimensions: 3,
        max_work_item_sizes: vec![1024; 3],
        global_memory_size: 288 << 30,
        local_memory_size: 160 << 10,
        max_constant_buffer_size: 1 << 30,
        supports_double: true,
        extensions: Vec::new(),
    });
    info.board_name = board.map(Into::into);
    // A worker sends it as JSON.
    serde_json::from_str(&serde_json::to_string(&info.target()).unwrap()).unwrap()
}

#[test]
fn a_bundle_answers_on_its_amd_card_under_any_board_name() {
    for tuned_as in [MI355X, GENERIC, None] {
        let dir = tempfile::tempdir().unwrap();
        for cache in shipped(record(&amd(tuned_as, "gfx950:xnack-", 256)), &dir) {
            for asked_as in [MI355X, GENERIC, None] {
                let query = query(&amd(asked_as, "gfx950:xnack-", 256), 4096);
                let answer = cache.answer(&query, DEFAULT);
                let found = (answer.size.get()[0], answer.staleness);
                assert_eq!(found, (128, None), "{tuned_as:?} as {asked_as:?}");
            }
        }
    }
}

#[test]
fn it_does_not_answer_on_another_amd_card() {
    let dir = tempfile::tempdir().unwrap();
    for cache in shipped(record(&amd(MI355X, "gfx950", 256)), &dir) {
        for other in [
            amd(Some("AMD Instinct MI350X"), "gfx950", 256),
            amd(GENERIC, "gfx950", 128),
            amd(GENERIC, "gfx942", 256),
        ] {
            assert_eq!(internal::best_record(&cache, &query(&other, 4096)), None, "{}", other.name);
        }
    }
}

#[test]
fn adapters_that_tell_nothing_share_no_record_hint_or_journal() {
    let browser = PlainAdapter {
        name: "",
        vendor: 0,
        device: 0,
        device_type: DeviceType::Other,
        backend: Api::WebGpu,
        driver: "",
        driver_info: "",
        max_workgroup_size: [256, 256, 64],
        max_invocations_per_workgroup: 256,
        max_workgroups_per_dimension: 65535,
        max_workgroup_storage_size: 16384,
    }
    .target();
    let dir = tempfile::tempdir().unwrap();
    for cache in shipped(record(&browser), &dir) {
        assert!(matches!(cache.insert(record(&browser)), Err(CacheError::AnonymousDevice)));
        for items in [4096, 8192] {
            let query = query(&browser, items).with_hints();
            assert_eq!(cache.answer(&query, DEFAULT).origin, Origin::Default);
            assert!(internal::open_journal(&cache, &query, None).unwrap().is_none());
        }
    }
}

/// `uuid` is 0 for none.
fn view(api: Api, name: &str, address: &str, uuid: u8) -> Target {
    let hash = FieldHasher::new(name).bytes(api.to_string()).finish().into();
    let mut target = Target::new(api, name, TargetKind::Discrete, hash);
    (target.pci_address, target.uuid) = (address.parse().ok(), Uuid::from_bytes([uuid; 16]));
    target
}

#[test]
fn one_card_has_one_turn_whichever_api_reaches_it() {
    let dir = tempfile::tempdir().unwrap();
    let cache = TunerCache::open(dir.path());
    let (h100, radeon) = ("NVIDIA H100 PCIe", "AMD Radeon RX 7900 XTX");
    let cards = [
        vec![
            view(Api::Cuda, h100, "01:00.0", 1),
            view(Api::OpenCL, h100, "01:00.0", 1),
            view(Api::Vulkan, h100, "01:00.0", 0),
            view(Api::Dx12, h100, "", 0),
        ],
        vec![
            view(Api::Vulkan, radeon, "0001:03:00.0", 0),
            view(Api::OpenCL, radeon, "0000:03:00.0", 2),
        ],
        vec![view(Api::Metal, "Apple M3", "", 0), view(Api::OpenCL, "Apple M3", "", 0)],
        vec![view(Api::Vulkan, "llvmpipe", "", 0), view(Api::Gl, "llvmpipe", "", 0)],
    ];
    for (card, views) in cards.iter().enumerate() {
        for holder in views {
            let _turn = internal::try_turn(&cache, holder, 0).unwrap();
            for (other_card, others) in cards.iter().enumerate() {
                for other in others {
                    let is_free = internal::try_turn(&cache, other, 0).is_some();
                    assert_eq!(is_free, card != other_card, "{holder:?} and {other:?}");
                }
            }
        }
    }
    assert!(cfg!(windows) || fs::read_dir(dir.path()).unwrap().next().is_none());
}

#[test]
fn slices_have_turns_of_their_own_and_keep_out_the_whole_card() {
    let dir = tempfile::tempdir().unwrap();
    let cache = TunerCache::open(dir.path());
    let turn =
        |api, uuid| internal::try_turn(&cache, &view(api, "NVIDIA H100 PCIe", "01:00.0", uuid), 0);
    let (first, second) = (turn(Api::Cuda, 1).unwrap(), turn(Api::Cuda, 2).unwrap());
    drop(first);
    assert!(turn(Api::Vulkan, 0).is_none() && !cache.is_foreign_folder());
    drop(second);
    assert!(turn(Api::Vulkan, 0).is_some());
}
