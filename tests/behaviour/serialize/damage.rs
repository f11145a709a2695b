//! Damaged files, and saves that are interrupted.

use crate::support::*;

#[test]
fn any_flipped_bit_or_truncation_is_caught_and_adds_nothing() -> Result<()> {
    let content = MemoryFolder::new();
    let mut rt = mounted(&content);
    let (user, monster) =
        (asset::<Monster>(&mut rt, "/Game/User", "U"), asset::<Monster>(&mut rt, "/Game/P", "M"));
    rt[user].target = Some(monster);
    save(&mut rt, "/Game/User");
    let mut later = mounted(&content);
    let before = later.object_count();
    for options in [
        SaveOptions::new(),
        SaveOptions::new().compress(true),
        SaveOptions::new().encoding(Encoding::Unversioned),
    ] {
        let (whole, _) = rt.package_to_bytes(rt.package(monster)?, options)?;
        let flipped = (0..whole.len() * 8).map(|bit| {
            whole
                .iter()
                .enumerate()
                .map(|(at, byte)| byte ^ u8::from(at == bit / 8) << (bit % 8))
                .collect()
        });
        for damaged in flipped.chain((0..whole.len()).map(|len| whole[..len].to_vec())) {
            content.insert("P", damaged);
            let error = later.load_package("/Game/User").unwrap_err();
            assert_eq!(error.file(), Some("/Game/P.uobj".as_ref()));
            assert!(
                ["header", "summary", "table", "schema", "export data"]
                    .iter()
                    .any(|section| error.message().contains(section)),
                "{error}"
            );
        }
    }
    assert_eq!(later.object_count(), before);
    Ok(())
}

#[test]
fn files_of_other_kinds_and_names_outside_the_mount_are_refused_by_name() {
    let mut rt = mounted(&MemoryFolder::new());
    let mut newer = b"\x89UOBJ\r\n\x1a\x09\x00".to_vec();
    newer.resize(200, 0);
    for (bytes, what) in [
        (&newer[..], "format version 9"),
        (b"{\"uobject\": 9}", "format version 9"),
        (b"GVAS....", "Unreal save game"),
        (b"version https://git-lfs", "LFS"),
    ] {
        assert_fails(
            rt.load_package_from_bytes("/Game/P", bytes, LoadOptions::new()),
            ErrorKind::Unsupported,
            &[what],
        );
    }
    for name in ["/Game/../Secret", "/Game//etc/passwd", "/Game/C:\\x", "Lair"] {
        assert_fails(rt.load_package(name), ErrorKind::InvalidName, &[]);
    }
    assert_fails(
        rt.load_package("/Gaem/P"),
        ErrorKind::NotFound,
        &["mount", "did you mean `/Game`"],
    );
}

#[cfg(unix)]
const FOLDER: &str = "UOBJECT_TEST_FOLDER";

/// Saves for as long as it can, each time with one letter throughout.
#[cfg(unix)]
fn keep_saving(folder: std::ffi::OsString) -> Result<()> {
    let mut rt = Runtime::builder().mount("/Game", folder).build()?;
    let monster = asset::<Monster>(&mut rt, "/Game/P", "M");
    for letter in ('a'..='z').cycle().take(10_000) {
        rt[monster].tags = vec![letter.to_string().repeat(1 << 20)];
        rt.save_package(rt.package(monster)?)?;
        println!("saved");
    }
    Ok(())
}

#[cfg(unix)]
#[test]
fn the_file_is_whole_after_a_kill_or_a_full_disk() -> Result<()> {
    use std::io::BufRead;
    use std::process::{Command, Stdio};
    if let Some(folder) = std::env::var_os(FOLDER) {
        return keep_saving(folder);
    }
    let folder = tempfile::tempdir()?;
    let saver = |limit: &str| {
        let script =
            format!("trap '' XFSZ; ulimit -f {limit}; exec \"$0\" the_file_is_whole --nocapture");
        Command::new("sh")
            .args(["-c", &script])
            .arg(std::env::current_exe()?)
            .env(FOLDER, folder.path())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
    };
    let saved_length = || -> Result<usize> {
        let mut rt = Runtime::builder().mount("/Game", &folder).build()?;
        let monster = rt.load_object::<Monster>("/Game/P.M")?;
        Ok(rt[monster].tags[0].len())
    };
    for delay in 0..8 {
        let mut child = saver("unlimited")?;
        let mut lines = std::io::BufReader::new(child.stdout.take().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap().ends_with("saved")));
        std::thread::sleep(std::time::Duration::from_micros(delay * 1700));
        child.kill().and(child.wait())?;
        assert_eq!(saved_length()?, 1 << 20);
    }
    // A limit on the size of files fails a write halfway, as a full disk does.
    assert_mentions(
        String::from_utf8_lossy(&saver("64")?.wait_with_output()?.stderr),
        &["P.uobj", "cannot write"],
    );
    assert_eq!(saved_length()?, 1 << 20);
    Ok(())
}
