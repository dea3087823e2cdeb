//! The cache at 10,000 and 100,000 records.

use std::alloc::{GlobalAlloc, Layout, System};
use std::collections::HashMap;
use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use hwid_process::worker::{Child, Launcher};
use tuner_cache::internal;
use tuner_cache::{Bundle, Origin, Query, TunerCache};
use workspace_tests::synthetic;

use crate::measure::{Targets, interleaved, peak_megabytes, seconds};

pub(crate) const ROLE: &str = "import";
const SIZES: [u32; 2] = [10_000, 100_000];
/// Linear is 10 and quadratic 100. The rest allows for the disk.
const LINEAR: f64 = 15.0;

struct Counting;

static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);

#[allow(unsafe_code)]
// SAFETY: every call is passed on unchanged to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.fetch_add(1, Ordering::Relaxed);
        // SAFETY: the caller keeps this method's contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller keeps this method's contract.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

pub(crate) fn run(targets: &mut Targets) -> Result<()> {
    let dirs = [tempfile::tempdir()?, tempfile::tempdir()?];
    let [small, large] = dirs.each_ref().map(|dir| dir.path());
    let ([import_small, export_small], [import_large, export_large]) =
        (fill(small, SIZES[0])?, fill(large, SIZES[1])?);

    let queries: Vec<_> = (0..SIZES[0]).map(synthetic::query).collect();
    let first = |dir, round: u32| {
        TunerCache::open(dir)
            .look_up(&queries[round as usize], |_| true)
            .map(drop)
            .context("a record is missing")
    };
    // Once untimed, so that both sizes are read from the page cache.
    (0..2001).try_for_each(|round| first(small, round).and(first(large, round)))?;
    let [open_small, open_large] =
        interleaved(2001, [&mut |round| first(small, round), &mut |round| first(large, round)])?;
    targets.at_most(0.2, open_small * 1e3, "ms to open and look up, at 10,000 records");
    targets.at_most(1.5, open_large / open_small, "the same at 100,000, over that");

    repeated(targets, small, &queries)?;

    let insert =
        |dir, round| Ok(TunerCache::open(dir).insert(synthetic::record(SIZES[1] + round))?);
    let [insert_small, insert_large] =
        interleaved(301, [&mut |round| insert(small, round), &mut |round| insert(large, round)])?;
    let both = |what, small: f64, large: f64, unit| {
        format!("{what} at 100,000 records ({large:.2} {unit}), over 10,000 ({small:.2} {unit})")
    };
    targets.at_most(
        1.25,
        insert_large / insert_small,
        &both("an insert", insert_small * 1e3, insert_large * 1e3, "ms"),
    );
    targets.at_most(
        LINEAR,
        export_large / export_small,
        &both("export", export_small, export_large, "s"),
    );
    targets.at_most(
        LINEAR,
        import_large / import_small,
        &both("import", import_small, import_large, "s"),
    );

    // These come last because they delete 160,000 files. For minutes afterwards, ext4 with no journal
    // steps over the freed inodes whenever it creates a file near them, whatever the cache's size.
    import_against_inserts(targets)?;
    import_memory(targets, large)
}

/// The peer stores the same records one at a time, with the same sync for each.
fn import_against_inserts(targets: &mut Targets) -> Result<()> {
    let bundle: Bundle = (0..SIZES[0]).map(synthetic::record).collect();
    let text = bundle.to_toml()?;
    let folder = tempfile::tempdir()?;
    let fresh = |name: &str, round| TunerCache::open(folder.path().join(format!("{name}{round}")));
    let mut import = |round| Ok(fresh("imported", round).import(&text.parse()?).map(drop)?);
    let mut insert = |round| {
        let cache = fresh("inserted", round);
        Ok(text.parse::<Bundle>()?.records().try_for_each(|record| cache.insert(record.clone()))?)
    };
    let [ours, theirs] = interleaved(3, [&mut import, &mut insert])?;
    let what =
        format!("importing 10,000 records ({ours:.2} s), over inserting them ({theirs:.2} s)");
    targets.at_most(1.0 / 3.0, ours / theirs, &what);
    Ok(())
}

/// `dir` has 100,000 records. The peak is read from Linux, in a process of its own.
fn import_memory(targets: &mut Targets, dir: &Path) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("bundle.toml");
    std::fs::write(&file, TunerCache::open(dir).export()?.to_toml()?)?;
    let mut child = Child::start(&Launcher::default(), ROLE)?;
    let peak: Option<f64> = child.call(&file, Duration::from_secs(600), &Default::default())?;
    match peak {
        Some(peak) => targets.at_most(300.0, peak, "MB to import 100,000 records"),
        None => println!("  the memory of an import is measured only on Linux"),
    }
    Ok(())
}

/// Imports a bundle into a cache beside it, and returns the peak megabytes of this process.
pub(crate) fn import_alone(file: PathBuf) -> Option<f64> {
    let bundle = Bundle::load(&file).expect("the bundle was just written");
    TunerCache::open(file.with_extension("cache")).import(&bundle).expect("the folder is new");
    peak_megabytes()
}

/// The seconds to import `count` records from text, and to export them to text.
fn fill(dir: &Path, count: u32) -> Result<[f64; 2]> {
    let text = (0..count).map(synthetic::record).collect::<Bundle>().to_toml()?;
    let cache = TunerCache::open(dir);
    let (import, imported) = seconds(|| cache.import(&text.parse()?));
    // Once untimed, so that both sizes are read from the page cache.
    cache.records()?;
    let (export, exported) = seconds(|| cache.export()?.to_toml());
    ensure!(
        imported?.written == count as usize && exported? == text,
        "the round trip changed the bundle"
    );
    Ok([import, export])
}

fn repeated(targets: &mut Targets, dir: &Path, queries: &[Query]) -> Result<()> {
    const LOOKUPS: usize = 100_000;
    let (cache, default) = (TunerCache::open(dir), synthetic::size(0));
    let peer: HashMap<String, _> = queries
        .iter()
        .map(|query| (query.key().to_string(), cache.answer(query, default).size))
        .collect();
    // With the folder gone, a look-up that went to the disk would miss.
    let moved = dir.with_extension("moved");
    std::fs::rename(dir, &moved)?;
    let before = ALLOCATIONS.load(Ordering::Relaxed);
    let is_remembered = queries.iter().all(|query| {
        cache.answer(query, default).origin == Origin::Cache
            && internal::best_record(&cache, query).is_some()
    });
    let allocations = ALLOCATIONS.load(Ordering::Relaxed) - before;
    std::fs::rename(&moved, dir)?;
    ensure!(is_remembered, "a repeated look-up went to the disk");
    targets.at_most(0.0, allocations as f64, "allocations in 20,000 repeated look-ups");
    for working_set in [16, queries.len()] {
        let cycle = || queries[..working_set].iter().cycle().take(LOOKUPS).map(black_box);
        let [ours, theirs] = interleaved(
            51,
            [
                &mut |_| Ok(cycle().for_each(|query| _ = black_box(cache.answer(query, default)))),
                &mut |_| {
                    Ok(cycle()
                        .for_each(|query| _ = black_box(peer.get(query.key().as_str()).copied())))
                },
            ],
        )?;
        let each = |time| time * 1e9 / LOOKUPS as f64;
        targets.at_most(1.0, ours / theirs, &format!("a repeated look-up of {working_set} keys ({:.0} ns), over HashMap<String, _> ({:.0} ns)", each(ours), each(theirs)));
    }
    Ok(())
}
