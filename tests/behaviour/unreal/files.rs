//! Builds files in Unreal's formats. It shares no code with the readers.
#![allow(dead_code, reason = "the fuzzer's seeds and the command's tests each use a part")]

/// The UE4 and UE5 numbers of each release that changed a layout: 4.20, 4.24, 4.27, 5.0, 5.1, and 5.3 to 5.7.
pub const VERSIONS: [(i32, i32); 10] = [
    (516, 0),
    (518, 0),
    (522, 0),
    (522, 1004),
    (522, 1008),
    (522, 1009),
    (522, 1012),
    (522, 1013),
    (522, 1017),
    (522, 1018),
];

pub type Tags = Vec<(&'static str, V)>;

/// A property's value. A container is not empty, and has the type of its first element.
#[derive(Clone)]
pub enum V {
    Bool(bool),
    Int(i32),
    Float(f32),
    Str(&'static str),
    Name(&'static str),
    Text(&'static str, &'static str),
    Enum(&'static str, &'static str),
    /// A path from the root, or an export's names from the package down.
    Object(&'static str),
    Soft(&'static str),
    Vector([f32; 3]),
    Struct(&'static str, Tags),
    Array(Vec<V>),
    Set(Vec<V>),
    /// The keys to take out of the default, and the entries to add.
    Map(Vec<V>, Vec<(V, V)>),
    /// An element of an array of fixed length.
    At(i32, Box<V>),
    /// Any bytes under any type name.
    Raw(&'static str, Vec<u8>),
}

struct Type(&'static str, Vec<Type>);

impl V {
    fn ty(&self) -> Type {
        let plain = |name| Type(name, vec![]);
        let named = |name, module| Type(name, vec![plain(module)]);
        match self {
            V::Bool(_) => plain("BoolProperty"),
            V::Int(_) => plain("IntProperty"),
            V::Float(_) => plain("FloatProperty"),
            V::Str(_) => plain("StrProperty"),
            V::Name(_) => plain("NameProperty"),
            V::Text(..) => plain("TextProperty"),
            V::Enum(name, _) => {
                Type("EnumProperty", vec![named(name, "/Script/Shooter"), plain("ByteProperty")])
            }
            V::Object(_) => plain("ObjectProperty"),
            V::Soft(_) => plain("SoftObjectProperty"),
            V::Vector(_) => Type("StructProperty", vec![named("Vector", "/Script/CoreUObject")]),
            V::Struct(name, _) => Type("StructProperty", vec![named(name, "/Script/Shooter")]),
            V::Array(all) => Type("ArrayProperty", vec![all[0].ty()]),
            V::Set(all) => Type("SetProperty", vec![all[0].ty()]),
            V::Map(_, all) => Type("MapProperty", vec![all[0].0.ty(), all[0].1.ty()]),
            V::At(_, value) => value.ty(),
            V::Raw(name, _) => plain(name),
        }
    }
}

#[derive(Clone, Default)]
pub struct Export {
    /// From the package down.
    pub path: &'static str,
    pub class: &'static str,
    /// Of a class.
    pub parent: &'static str,
    pub tags: Tags,
    pub rows: Vec<(&'static str, Tags)>,
    /// Follows the tags, without a tag of its own.
    pub native: Option<V>,
}

pub fn export(class: &'static str, path: &'static str, tags: Tags) -> Export {
    Export { path, class, tags, ..Export::default() }
}

#[derive(Default)]
struct Writer {
    out: Vec<u8>,
    ue4: i32,
    ue5: i32,
    is_package: bool,
    names: Vec<String>,
    imports: Vec<String>,
    exports: Vec<&'static str>,
    soft_paths: Vec<String>,
}

fn intern(table: &mut Vec<String>, entry: &str) -> i32 {
    let position = table.iter().position(|known| known == entry);
    position.unwrap_or_else(|| (table.len(), table.push(entry.into())).0) as i32
}

fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('.').unwrap_or(("", path))
}

impl Writer {
    fn ints(&mut self, all: &[i32]) {
        self.out.extend(all.iter().flat_map(|int| int.to_le_bytes()));
    }

    fn zeros(&mut self, is_there: bool, count: usize) {
        self.out.extend(vec![0; if is_there { count } else { 0 }]);
    }

    fn aside(&mut self, write: impl FnOnce(&mut Self)) -> Vec<u8> {
        let before = std::mem::take(&mut self.out);
        write(self);
        std::mem::replace(&mut self.out, before)
    }

    fn string(&mut self, text: &str) {
        let units: Vec<_> = text.encode_utf16().chain([0]).collect();
        if text.is_empty() {
            self.ints(&[0]);
        } else if text.is_ascii() {
            self.ints(&[units.len() as i32]);
            self.out.extend(text.bytes().chain([0]));
        } else {
            self.ints(&[-(units.len() as i32)]);
            self.out.extend(units.iter().flat_map(|unit| unit.to_le_bytes()));
        }
    }

    fn name(&mut self, name: &str) {
        if !self.is_package {
            return self.string(name);
        }
        let numbered = name
            .rsplit_once('_')
            .and_then(|(base, number)| Some((base, number.parse::<i32>().ok()? + 1)));
        let (base, number) = numbered.unwrap_or((name, 0));
        let index = intern(&mut self.names, base);
        self.ints(&[index, number]);
    }

    fn object(&mut self, path: &str) {
        if !self.is_package {
            return self.string(path);
        }
        let index = match self.exports.iter().position(|own| *own == path) {
            Some(position) => position as i32 + 1,
            None if path.is_empty() => 0,
            None => -1 - intern(&mut self.imports, path),
        };
        self.ints(&[index]);
    }

    fn soft_path(&mut self, path: &str) {
        let parts = if self.ue5 >= 1007 { path.split('.').collect() } else { vec![path] };
        parts.into_iter().for_each(|part| self.name(part));
        self.string("");
    }

    fn value(&mut self, name: &str, value: &V) {
        match value {
            V::Bool(is_set) => self.out.push((*is_set).into()),
            V::Int(int) => self.ints(&[*int]),
            V::Float(float) => self.out.extend(float.to_le_bytes()),
            V::Str(text) => self.string(text),
            V::Name(text) => self.name(text),
            V::Text(key, source) => {
                self.zeros(true, 5);
                ["Game", key, source].into_iter().for_each(|part| self.string(part));
            }
            V::Enum(of, variant) => self.name(&format!("{of}::{variant}")),
            V::Object(path) => self.object(path),
            V::Soft(path) if self.is_package && self.ue5 >= 1008 => {
                let index = intern(&mut self.soft_paths, path);
                self.ints(&[index]);
            }
            V::Soft(path) => self.soft_path(path),
            V::Vector(axes) if self.ue5 >= 1004 => {
                self.out.extend(axes.iter().flat_map(|&axis| f64::from(axis).to_le_bytes()))
            }
            V::Vector(axes) => self.out.extend(axes.iter().flat_map(|axis| axis.to_le_bytes())),
            V::Struct(_, tags) => self.tags(tags),
            V::Array(all) => {
                self.ints(&[all.len() as i32]);
                let elements =
                    self.aside(|this| all.iter().for_each(|element| this.value(name, element)));
                if self.ue5 < 1012 && all[0].ty().0 == "StructProperty" {
                    self.head(name, &all[0], elements.len());
                }
                self.out.extend(elements);
            }
            V::Set(all) => {
                self.ints(&[0, all.len() as i32]);
                all.iter().for_each(|key| self.value(name, key));
            }
            V::Map(removed, added) => {
                self.ints(&[removed.len() as i32]);
                removed.iter().for_each(|key| self.value(name, key));
                self.ints(&[added.len() as i32]);
                added
                    .iter()
                    .flat_map(|entry| [&entry.0, &entry.1])
                    .for_each(|part| self.value(name, part));
            }
            V::At(_, value) => self.value(name, value),
            V::Raw(_, bytes) => self.out.extend(bytes),
        }
    }

    fn tree(&mut self, ty: &Type) {
        self.name(ty.0);
        self.ints(&[ty.1.len() as i32]);
        ty.1.iter().for_each(|inner| self.tree(inner));
    }

    fn head(&mut self, name: &str, value: &V, size: usize) {
        let (ty, index) = (value.ty(), if let V::At(index, _) = value { *index } else { 0 });
        let is_true = matches!(value, V::Bool(true));
        self.name(name);
        if self.ue5 >= 1012 {
            self.tree(&ty);
            self.ints(&[size as i32]);
            self.out.push(
                u8::from(index > 0)
                    | u8::from(matches!(value, V::Vector(_))) << 3
                    | u8::from(is_true) << 4,
            );
            return self.ints(&[index][..usize::from(index > 0)]);
        }
        self.name(ty.0);
        self.ints(&[size as i32, index]);
        ty.1.iter()
            .take(if ty.0 == "MapProperty" { 2 } else { 1 })
            .for_each(|inner| self.name(inner.0));
        self.zeros(ty.0 == "StructProperty", 16);
        self.out.extend((ty.0 == "BoolProperty").then_some(u8::from(is_true)));
        self.out.push(0);
    }

    fn tags(&mut self, tags: &Tags) {
        for (name, value) in tags {
            let bytes = if matches!(value, V::Bool(_)) {
                vec![]
            } else {
                self.aside(|this| this.value(name, value))
            };
            self.head(name, value, bytes.len());
            self.out.extend(bytes);
        }
        self.name("None");
    }

    fn object_tags(&mut self, tags: &Tags) {
        self.zeros(self.ue5 >= 1011, 1);
        self.tags(tags);
    }

    fn engine(&mut self) {
        let minor = VERSIONS
            .iter()
            .position(|version| *version == (self.ue4, self.ue5))
            .map_or(0, |at| [20, 24, 27, 0, 1, 3, 4, 5, 6, 7][at]);
        self.out.extend([if self.ue5 > 0 { 5 } else { 4 }, 0, minor, 0, 0, 0, 0, 0, 0, 0]);
        self.string("++Tests");
    }

    /// `tables` are the count and the offset of the names, soft paths, exports and imports.
    fn summary(&mut self, name: &str, tables: [[i32; 2]; 4]) {
        let (ue4, ue5) = (self.ue4, self.ue5);
        self.ints(&[
            0x9E2A_83C1_u32 as i32,
            -7 - i32::from(ue5 > 0) - i32::from(ue5 >= 1016),
            864,
            ue4,
        ]);
        self.ints(&[ue5, 0][usize::from(ue5 == 0)..]);
        self.zeros(true, if ue5 >= 1016 { 28 } else { 8 });
        self.string(if ue5 >= 1008 { name } else { "None" });
        self.ints(&[0, tables[0][0], tables[0][1]]);
        self.ints(&tables[1][..if ue5 >= 1008 { 2 } else { 0 }]);
        self.ints(&[0, 0, 0, tables[2][0], tables[2][1], tables[3][0], tables[3][1]]);
        for (is_there, size) in [
            (ue5 >= 1015, 16),
            (ue5 >= 1014, 4),
            (true, 20),
            (ue5 >= 1018, 8),
            (ue5 < 1016, 16),
            (ue4 >= 518, 16),
            (ue4 == 518, 16),
            (true, 4),
        ] {
            self.zeros(is_there, size);
        }
        self.engine();
        self.engine();
        self.zeros(true, 96);
    }

    fn export_entry(&mut self, export: &Export, [offset, tags_size, size]: [usize; 3]) {
        let (ue5, (outer, name)) = (self.ue5, split(export.path));
        [export.class, export.parent, "", outer].into_iter().for_each(|path| self.object(path));
        self.name(name);
        let flags = if name.starts_with("Default__") {
            0x31
        } else if outer.is_empty() {
            0x3
        } else {
            0
        };
        self.ints(&[flags, size as i32, 0, offset as i32, 0]);
        for (is_there, size) in [(true, 44), (ue5 < 1005, 16), (ue5 >= 1006, 4), (ue5 >= 1003, 4)] {
            self.zeros(is_there, size);
        }
        self.ints(&[0, 0, tags_size as i32, 0][..if ue5 >= 1010 { 4 } else { 0 }]);
    }
}

pub fn save_game((ue4, ue5): (i32, i32), class: &str, tags: &Tags) -> Vec<u8> {
    let mut file = Writer { out: b"GVAS".into(), ue4, ue5, ..Writer::default() };
    file.ints(&if ue5 > 0 { vec![3, ue4, ue5] } else { vec![2, ue4] });
    file.engine();
    file.ints(&[3, 1, 11, 22, 33, 44, 7]);
    file.string(class);
    file.object_tags(tags);
    file.ints(&[0]);
    file.out
}

pub fn package((ue4, ue5): (i32, i32), name: &str, exports: &[Export]) -> Vec<u8> {
    let paths = exports.iter().map(|export| export.path).collect();
    let mut file = Writer {
        ue4,
        ue5,
        is_package: true,
        names: vec![name.into()],
        exports: paths,
        ..Writer::default()
    };
    file.summary(name, [[0; 2]; 4]);
    let mut places = Vec::new();
    for export in exports {
        let start = file.out.len();
        file.object_tags(&export.tags);
        let tags_size = file.out.len() - start;
        file.ints(&[0, export.rows.len() as i32][..1 + usize::from(!export.rows.is_empty())]);
        export.rows.iter().for_each(|(name, tags)| (file.name(name), file.tags(tags)).1);
        export.native.iter().for_each(|native| file.value("", native));
        places.push([start, tags_size, file.out.len() - start]);
    }
    // Each table adds to those after it.
    let exports_at = file.out.len();
    exports.iter().zip(places).for_each(|(export, place)| file.export_entry(export, place));
    let (imports_at, mut written) = (file.out.len(), 0);
    while let Some(path) = file.imports.get(written).cloned() {
        let (outer, name) = split(&path);
        file.name("/Script/CoreUObject");
        file.name(if outer.is_empty() { "Package" } else { "Object" });
        file.object(outer);
        file.name(name);
        (ue4 >= 520).then(|| file.name("None"));
        file.zeros(ue5 >= 1003, 4);
        written += 1;
    }
    let soft_paths_at = file.out.len();
    file.soft_paths.clone().iter().for_each(|path| file.soft_path(path));
    let names_at = file.out.len();
    file.names.clone().iter().for_each(|name| (file.string(name), file.ints(&[0])).1);
    let tables = [
        [file.names.len(), names_at],
        [file.soft_paths.len(), soft_paths_at],
        [exports.len(), exports_at],
        [written, imports_at],
    ];
    let summary = file
        .aside(|file| file.summary(name, tables.map(|table| table.map(|number| number as i32))));
    file.out[..summary.len()].copy_from_slice(&summary);
    file.out
}

/// The native data of a string table whose entries have no metadata.
pub fn string_table(namespace: &str, entries: &[[&str; 2]]) -> V {
    let mut data = Writer::default();
    data.string(namespace);
    data.ints(&[entries.len() as i32]);
    entries.as_flattened().iter().for_each(|text| data.string(text));
    data.ints(&[0]);
    V::Raw("", data.out)
}

pub fn stack(item: &'static str, count: i32) -> V {
    V::Struct(
        "ItemStack",
        vec![("Item", V::Name(item)), ("Count", V::Int(count)), ("Wear", V::Float(0.5))],
    )
}

/// A value of most kinds.
pub fn sample() -> Tags {
    vec![
        ("PlayerName", V::Str("Zoë 😀")),
        ("Gold", V::Int(250)),
        ("bHardcore", V::Bool(true)),
        ("Title", V::Text("Rank", "Knight")),
        ("Difficulty", V::Enum("EDifficulty", "Hard")),
        ("Location", V::Vector([1.0, 2.5, -3.0])),
        ("Inventory", V::Array(vec![stack("Sword", 1), stack("Arrow_2", 30)])),
        ("Visited", V::Set(vec![V::Name("Cave")])),
        ("Scores", V::Map(vec![], vec![(V::Str("Arena"), V::Int(7))])),
        ("Slots", V::At(2, V::Int(9).into())),
        ("Portrait", V::Soft("/Game/Faces/Old.Old")),
        ("Secret", V::Array(vec![V::Float(0.25)])),
    ]
}
