//! Which files may be replaced, and what they keep.

#![cfg(unix)]

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use hwid_files::{OutputError, check_output, destination, replace};

fn mode(path: &Path) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o777
}

#[test]
fn a_replaced_file_keeps_its_permissions_and_a_new_one_has_the_usual() {
    let folder = tempfile::tempdir().unwrap();
    let (path, usual) = (folder.path().join("result"), folder.path().join("usual"));
    fs::write(&usual, "").unwrap();
    replace(&path, b"first").unwrap();
    assert_eq!(mode(&path), mode(&usual));

    for wanted in [0o600, 0o666, 0o444, 0o750] {
        fs::set_permissions(&path, Permissions::from_mode(wanted)).unwrap();
        replace(&path, b"second").unwrap();
        assert_eq!(mode(&path), wanted);
    }
    assert_eq!(fs::read(&path).unwrap(), b"second");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
}

#[test]
fn a_link_is_followed_whether_or_not_its_target_exists() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name| folder.path().join(name);
    fs::create_dir(at("real")).unwrap();
    symlink("second", at("first")).unwrap();
    symlink("real/result", at("second")).unwrap();
    for contents in [b"created", b"renewed"] {
        assert_eq!(destination(&at("first")).unwrap(), destination(&at("real/result")).unwrap());
        replace(&at("first"), contents).unwrap();
        assert_eq!(fs::read(at("real/result")).unwrap(), contents);
        assert!(at("first").is_symlink() && at("second").is_symlink());
    }

    symlink("loop", at("loop")).unwrap();
    assert_eq!(replace(&at("loop"), b"").unwrap_err().to_string(), "its links form a loop");
}

#[test]
fn an_output_may_replace_only_nothing_or_an_earlier_result() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    for (name, text) in [("empty", ""), ("earlier", "result"), ("input", "result"), ("other", "x")]
    {
        fs::write(at(name), text).unwrap();
    }
    let check = |name| {
        let is_result = |path: &Path| fs::read(path).unwrap() == b"result";
        check_output(&at(name), || vec![at("./input")], is_result)
    };

    for name in ["new", "empty", "earlier"] {
        check(name).unwrap();
    }
    assert!(matches!(check("input"), Err(OutputError::IsAnInput)));
    assert!(matches!(check("other"), Err(OutputError::HoldsSomethingElse)));
    assert!(matches!(check("absent/new"), Err(OutputError::NoFolder)));
    assert!(matches!(check("."), Err(OutputError::IsAFolder)));
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 4);
}
