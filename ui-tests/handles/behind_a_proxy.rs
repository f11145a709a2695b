use uobject::{Proxy, Via, prelude::*};

struct Hidden;

impl<T: Default> Proxy<T> for Hidden {
    type Repr = u8;
    fn initial() -> T {
        T::default()
    }
    fn to_repr(_: &T) -> u8 {
        0
    }
    fn from_repr(_: u8) -> uobject::Result<T> {
        Ok(T::default())
    }
}

#[derive(UClass)]
struct Smuggler {
    #[uproperty(with = Hidden)]
    direct: Option<Obj<Smuggler>>,
    #[uproperty]
    wrapped: Vec<Via<Option<Obj<Smuggler>>, Hidden>>,
}

fn main() {}
