//! Files in a browser's `localStorage`.

use base64::prelude::{BASE64_STANDARD_NO_PAD as BASE64, Engine};
use uobject_config::support::below;
use uobject_config::{FileEntry, FileSource};
use uobject_core::{Error, Result, error};
use web_sys::wasm_bindgen::JsValue;

/// Files that a browser keeps for the page's origin, for use as the `save_store`.
///
/// Browsers allow an origin about 5 MB. A write that does not fit is an error, and leaves the old file.
#[derive(Clone, Debug)]
pub struct LocalStorage {
    game: String,
}

fn refused(cause: JsValue) -> Error {
    let cause = web_sys::js_sys::Error::from(cause).message().as_string().unwrap_or_default();
    error!(Io, "the browser's storage is full or turned off: {cause}")
}

fn storage() -> Result<web_sys::Storage> {
    let storage = web_sys::window().map(|it| it.local_storage()).transpose().map_err(refused)?;
    storage
        .flatten()
        .ok_or_else(|| error!(Unsupported, "there is no `localStorage` outside a browser's page"))
}

/// An item holds its file's name as it was spelled, a line break, and the bytes in Base64.
fn split(item: &str) -> Result<(&str, &str)> {
    item.rsplit_once('\n')
        .ok_or_else(|| error!(Corrupt, "another program has written this item of `localStorage`"))
}

fn entry(item: &str) -> Result<FileEntry> {
    let (name, text) = split(item)?;
    Ok(FileEntry { name: name.into(), size: text.len() as u64 * 3 / 4, version: None })
}

impl LocalStorage {
    /// The files of one game. Its name keeps them apart from those of other games at the same origin.
    pub fn new(game: &str) -> Self {
        Self { game: game.into() }
    }

    fn key(&self, file: &str) -> String {
        format!("uobject:{}:{}", self.game, file.to_ascii_lowercase())
    }

    fn item(&self, file: &str) -> Result<Option<String>> {
        storage()?.get_item(&self.key(file)).map_err(refused)
    }
}

impl FileSource for LocalStorage {
    fn name(&self) -> String {
        "localStorage".into()
    }

    fn find(&self, file: &str) -> Result<Option<FileEntry>> {
        self.item(file)?.as_deref().map(entry).transpose()
    }

    fn list(&self, folder: &str) -> Result<Vec<FileEntry>> {
        let (storage, start) = (storage()?, self.key(""));
        let keys = (0..storage.length().map_err(refused)?).filter_map(|it| storage.key(it).ok()?);
        let files = keys.filter_map(|it| Some(it.strip_prefix(&start)?.to_owned()));
        files
            .filter(|it| below(folder, it).is_some())
            .filter_map(|it| self.find(&it).transpose())
            .collect()
    }

    fn read(&self, file: &FileEntry, most: u64) -> Result<Vec<u8>> {
        let item =
            self.item(&file.name)?.ok_or_else(|| error!(NotFound, "there is no such file"))?;
        let mut bytes = BASE64.decode(split(&item)?.1).map_err(|it| error!(Corrupt, "{it}"))?;
        bytes.truncate(most.try_into().unwrap_or(usize::MAX));
        Ok(bytes)
    }

    fn is_writable(&self) -> bool {
        true
    }

    fn write(&self, file: &str, bytes: Option<Vec<u8>>) -> Result<()> {
        match bytes {
            Some(bytes) => {
                storage()?.set_item(&self.key(file), &format!("{file}\n{}", BASE64.encode(bytes)))
            }
            None => storage()?.remove_item(&self.key(file)),
        }
        .map_err(refused)
    }
}
