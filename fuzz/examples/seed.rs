//! Writes a first corpus for each fuzzer into `corpus/`.

use uobject::prelude::*;

#[path = "../../tests/behaviour/unreal/files.rs"]
mod unreal_files;

fn write(target: &str, name: &str, bytes: &[u8]) -> std::io::Result<()> {
    std::fs::create_dir_all(format!("corpus/{target}"))?;
    std::fs::write(format!("corpus/{target}/{name}"), bytes)
}

fn main() -> uobject::Result<()> {
    let (mut rt, package) = uobject_fuzz::populated()?;
    for (target, encoding) in
        [("binary", Encoding::Tagged), ("binary", Encoding::Unversioned), ("text", Encoding::Text)]
    {
        for compress in [false, true] {
            let (bytes, _) = rt.package_to_bytes(
                package,
                SaveOptions::new().encoding(encoding).compress(compress),
            )?;
            write(target, &format!("{encoding:?}-{compress}"), &bytes)?;
        }
    }
    for compress in [false, true] {
        let archive = uobject::content::Pack::new()
            .root("/Game/")
            .compress(compress)
            .to_bytes(&uobject_fuzz::with_file("Config/DefaultGame.ini", b"[A]")?);
        write("archive", &compress.to_string(), &archive?.0)?;
    }
    let first = rt.find_object::<Object>("/Game/Fuzzed.First").expect("made above");
    write("clipboard", "unit", rt.copy_as_text(&[first])?.as_bytes())?;
    write("classes", "all", rt.export_classes().as_bytes())?;
    write("sheet", "all", b"Wares\n\nName;Title;note;Weight;stack.count;Sizes;Is Rare\nRope;A rope;'=1;1.234,5;3;\"(1,2)\";yes\n")?;
    write("translations", "all", b"msgctxt \"A,B\"\nmsgid \"{n} of {s}\"\nmsgstr \"{n, plural, one {# '{'} other {{s, select, x {y} other {z}}}}\"\n")?;
    write("patches", "all", b"[/Game/Fuzzed.First]\nhealth=2\n+stacks=(item=A)\nscores[a]=(1,x)\n!friends\npart.wear=1\n")?;
    let blueprint = "/// Doc.\nextends Actor;\n#[save_game, clamp(min = 0, max = 9)]\nvar rage: Map<Name, Vec<f32>> = ((a, (1)));\n\
        component torch: SceneComponent;\ndefault torch.transform.scale = (x=1);\nfn blow(by: f32) -> f32 { by }\nsequence quest { wait(1); }\n";
    write("blueprint", "all", blueprint.as_bytes())?;
    rt.new_object::<uobject_fuzz::Unit>()?;
    rt.mark_as_garbage(rt.find_object::<Object>("/Game/Fuzzed.Elite_0").expect("made above"))?;
    for encoding in [Encoding::Tagged, Encoding::Text] {
        let (bytes, _) =
            rt.save_game_to_bytes(&SaveHeader::new("slot"), SaveOptions::new().encoding(encoding))?;
        write("save_game", &format!("{encoding:?}"), &bytes)?;
    }
    for (index, version) in unreal_files::VERSIONS.into_iter().enumerate() {
        use unreal_files::{export, package, sample, save_game};
        write(
            "unreal",
            &format!("save-{index}"),
            &save_game(version, "/Game/Slot.Slot_C", &sample()),
        )?;
        let exports = [export("/Script/Fuzz.Unit", "Fuzzed", sample())];
        write("unreal", &format!("package-{index}"), &package(version, "/Game/Fuzzed", &exports))?;
    }
    let ini = "[/Script/Fuzz.Unit]\nHealth=1.5f\nOrder=Repeat(times=2,order=Idle)\n@Stacks=Item\n+Stacks=(Item=\"G\\u0041\",Count=3)\n\
        -Stacks=x\nScores=((a,(1,x)))\nScores[b]=(2,y)\n!Friends\nExtra=Stack(count=1)\nTitle=INVTEXT(\"x\")\nGrid[1]=2.5\nKind=Unit\nHome=Unit'/Game/A.B'\n\
        [CoreRedirects]\n+ClassRedirects=(OldName=\"Part\",NewName=\"Unit\",ValueChanges=((\"a\",\"b\")))\n\
        +PackageRedirects=(OldName=\"/Game/O\",NewName=\"/Game/N\",MatchSubstring=true)\n+PropertyRedirects=(OldName=\"Unit.Health\",NewName=\"Title\")\n";
    Ok(write("ini", "all", ini.as_bytes())?)
}
