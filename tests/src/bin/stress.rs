//! `cargo xtask stress [--short]`: real processes that write one cache at once, and are killed.
#![allow(clippy::print_stdout)]

use std::io::{BufRead, BufReader};
use std::ops::Range;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tuner_cache::{TunerCache, internal};
use workspace_tests::synthetic;

const WRITERS: u32 = 8;
/// A record that every writer rewrites between its own, so that readers meet replacements too.
const SHARED: u32 = u32::MAX - 8;

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let (inserts, kills) = match &arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["write", dir, first, end] => return write(dir.as_ref(), first.parse()?..end.parse()?),
        ["--short"] => (25, 20),
        _ => (200, 200),
    };
    share(tempfile::tempdir()?.path(), inserts)?;
    kill(tempfile::tempdir()?.path(), kills)
}

/// Acknowledges each record on a line of its own.
fn write(dir: &Path, numbers: Range<u32>) -> Result<()> {
    let cache = TunerCache::open(dir);
    for number in numbers {
        cache.insert(synthetic::record(number))?;
        println!("{number}");
        cache.insert(synthetic::record(SHARED))?;
    }
    Ok(())
}

fn start_writer(dir: &Path, numbers: Range<u32>) -> Result<Child> {
    let bounds = [numbers.start, numbers.end].map(|number| number.to_string());
    Ok(Command::new(std::env::current_exe()?)
        .arg("write")
        .arg(dir)
        .args(bounds)
        .stdout(Stdio::piped())
        .spawn()?)
}

/// Reads from the disk, and not from memory.
fn is_stored(dir: &Path, number: u32) -> bool {
    internal::best_record(&TunerCache::open(dir), &synthetic::query(number))
        .is_some_and(|record| record.workgroup_size == synthetic::size(number))
}

/// Record files that do not read as records.
fn damaged(dir: &Path) -> Result<usize> {
    let folder = dir.join(synthetic::query(0).target().topology_hash.to_string());
    let files = std::fs::read_dir(folder)?
        .flatten()
        .filter(|file| file.path().extension().is_some_and(|extension| extension == "toml"));
    Ok(files.count() - TunerCache::open(dir).records()?.len())
}

fn share(dir: &Path, each: u32) -> Result<()> {
    TunerCache::open(dir).insert(synthetic::record(SHARED))?;
    let mut writers = (0..WRITERS)
        .map(|writer| start_writer(dir, writer * each..(writer + 1) * each))
        .collect::<Result<Vec<_>>>()?;
    let (mut reads, mut bad_reads) = (0, 0);
    for writer in &mut writers {
        while writer.try_wait()?.is_none() {
            reads += 1;
            bad_reads += usize::from(!is_stored(dir, SHARED));
        }
        ensure!(writer.wait()?.success(), "a writer failed");
    }
    let total = (WRITERS * each) as usize;
    let kept = (0..WRITERS * each).filter(|&number| is_stored(dir, number)).count();
    println!("{kept} of {total} inserts from {WRITERS} writers; {bad_reads} bad reads of {reads}");
    ensure!(
        kept == total && bad_reads == 0 && damaged(dir)? == 0,
        "the cache lost or tore a record"
    );
    Ok(())
}

fn kill(dir: &Path, kills: u32) -> Result<()> {
    TunerCache::open(dir).insert(synthetic::record(SHARED))?;
    let mut acknowledged = vec![SHARED];
    for round in 0..kills {
        let mut writer = start_writer(dir, round * 100_000..(round + 1) * 100_000)?;
        let mut lines = BufReader::new(writer.stdout.take().context("no stdout")?).lines();
        // Once it has written one record it does nothing else, so the kill lands in a write.
        acknowledged.push(lines.next().context("the writer wrote nothing")??.parse()?);
        std::thread::sleep(Duration::from_micros(u64::from(round) * 379 % 5000));
        writer.kill()?;
        writer.wait()?;
        for line in lines {
            acknowledged.push(line?.parse()?);
        }
        ensure!(is_stored(dir, SHARED), "kill {round} damaged a record that was being replaced");
    }
    let (lost, damaged) =
        (acknowledged.iter().filter(|&&number| !is_stored(dir, number)).count(), damaged(dir)?);
    println!(
        "{kills} kills during writes; {lost} of {} acknowledged records lost, {damaged} files damaged",
        acknowledged.len()
    );
    ensure!(lost == 0 && damaged == 0, "a kill lost or damaged a record");
    Ok(())
}
