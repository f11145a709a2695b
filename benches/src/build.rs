//! A crate of 300 types of twelve properties, each different.

use crate::measure::Target::Faster;
use crate::measure::{Bench, Unit, time};
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

const TYPES: usize = 300;
const BEVY: &str = "bevy_reflect";

/// Each with a default.
const FIELDS: [(&str, &str); 9] = [
    ("f32", "1.5"),
    ("u32", "7"),
    ("i32", "5"),
    ("u64", "9"),
    ("bool", "true"),
    ("String", "String::from(\"Grunt\")"),
    ("Vec<String>", "Vec::new()"),
    ("Position", "Position { x: 1.0, y: 2.0, z: 3.0 }"),
    ("Faction", "Faction::Goblins"),
];

/// A program that makes every type known to its library, and prints how many there are.
fn program(subject: &str, types: usize) -> String {
    let (import, [class, structure, enumeration], marker) = match subject {
        BEVY => ("bevy_reflect::prelude::*", ["Reflect"; 3], ""),
        "facet" => ("facet::Facet", ["Facet"; 3], ""),
        _ => ("uobject::prelude::*", ["UClass", "UStruct", "UEnum"], "#[uproperty]"),
    };
    let mut text = format!(
        "#![allow(dead_code)] use {import};
        #[derive({structure}, Default)] struct Position {{ {marker} x: f32, {marker} y: f32, {marker} z: f32 }}
        #[derive({enumeration}, Default)] #[repr(u8)] enum Faction {{ #[default] Wild, Goblins }}\n"
    );
    let (mut rng, mut uses) = (fastrand::Rng::with_seed(1), String::new());
    for number in 0..types {
        let (mut fields, mut defaults) = (String::new(), String::new());
        for position in 0..12 {
            let (ty, default) = FIELDS[rng.usize(..FIELDS.len())];
            let attribute = if marker.is_empty() {
                String::new()
            } else {
                format!("#[uproperty(default = {default})]")
            };
            writeln!(fields, "{attribute} field_{number}_{position}: {ty},").unwrap();
            writeln!(defaults, "field_{number}_{position}: {default},").unwrap();
        }
        let reflect_default = if subject == BEVY { "#[reflect(Default)]" } else { "" };
        writeln!(text, "#[derive({class})] {reflect_default} struct Type{number} {{ {fields} }}")
            .unwrap();
        if marker.is_empty() {
            writeln!(text, "impl Default for Type{number} {{ fn default() -> Self {{ Self {{ {defaults} }} }} }}").unwrap();
        }
        uses += &if subject == BEVY {
            format!("all.register::<Type{number}>();")
        } else {
            format!("Type{number}::SHAPE,")
        };
    }
    let names = match subject {
        BEVY => format!(
            "{{ let mut all = bevy_reflect::TypeRegistry::new(); {uses} all }}.iter().map(|found| found.type_info().type_path_table().short_path())"
        ),
        "facet" => {
            format!("std::hint::black_box([{uses}]).iter().map(|shape| shape.type_identifier)")
        }
        _ => "Runtime::new().unwrap().classes().map(|class| class.name())".into(),
    };
    format!(
        "{text} fn main() {{ print!(\"{{}}\", {names}.filter(|name| name.starts_with(\"Type\")).count()); }}"
    )
}

struct Crate {
    subject: &'static str,
    folder: PathBuf,
}

impl Crate {
    fn new(subject: &'static str) -> Self {
        let benches = Path::new(env!("CARGO_MANIFEST_DIR"));
        let folder = benches.join("target/build").join(subject);
        let source = match subject {
            BEVY => "\"0.20\"".into(),
            "facet" => "\"0.46\"".into(),
            _ => format!("{{ path = {:?} }}", benches.join("..")),
        };
        let manifest = format!(
            "[package]\nname = \"types\"\nedition = \"2024\"\n[workspace]\n[dependencies]\n{subject} = {source}\n[profile.release]\nstrip = true\n[lints.rust]\nwarnings = \"allow\"\n"
        );
        std::fs::create_dir_all(folder.join("src")).unwrap();
        std::fs::write(folder.join("Cargo.toml"), manifest).unwrap();
        std::fs::copy(benches.join("Cargo.lock"), folder.join("Cargo.lock")).unwrap();
        Self { subject, folder }
    }

    fn cargo(&self, arguments: &[&str]) {
        let status = Command::new(env!("CARGO"))
            .current_dir(&self.folder)
            .env("CARGO_TARGET_DIR", "target")
            .arg("--quiet")
            .args(arguments)
            .status();
        assert!(status.unwrap().success());
    }

    /// Builds this crate alone from nothing, and gives the seconds and the program's size.
    fn build(&self, types: usize, profile: &str) -> (f64, f64) {
        std::fs::write(self.folder.join("src/main.rs"), program(self.subject, types)).unwrap();
        self.cargo(&["clean", "--package", "types", "--profile", profile]);
        let (elapsed, ()) = time(|| self.cargo(&["build", "--profile", profile]));
        let program = self
            .folder
            .join("target")
            .join(profile.replace("dev", "debug"))
            .join(format!("types{}", std::env::consts::EXE_SUFFIX));
        assert_eq!(Command::new(&program).output().unwrap().stdout, types.to_string().as_bytes());
        (elapsed, program.metadata().unwrap().len() as f64)
    }
}

pub fn run(bench: &Bench) {
    let (types, crates) = (TYPES * bench.scale, ["uobject", BEVY, "facet"].map(Crate::new));
    // The run that warms up builds the dependencies.
    let [mut ours, mut bevy, mut facet] = crates.each_ref().map(|own| {
        let mut sizes = std::iter::once(1).chain(std::iter::repeat(types));
        move || own.build(sizes.next().unwrap(), "dev").0
    });
    bench.compare_over(
        // At ten times the size, one of bevy_reflect's builds takes minutes.
        if bench.scale == 1 { 5 } else { 1 },
        "build_time",
        Unit::Plain("s"),
        Faster(4.0, BEVY),
        &mut [("uobject", &mut ours), (BEVY, &mut bevy), ("facet", &mut facet)],
    );
    if bench.wants(&["code_size"]) {
        let each = |own: &Crate| {
            (
                own.subject,
                (own.build(types + 1, "release").1 - own.build(1, "release").1) / types as f64,
            )
        };
        let sizes: Vec<_> =
            crates.iter().take(if bench.is_alone { 1 } else { crates.len() }).map(each).collect();
        bench.report("code_size", Unit::Plain("bytes"), Faster(5.0, BEVY), &sizes);
    }
}
