//! Plays an honest session, and lets the input rewrite its packets in both directions.
#![no_main]

use std::collections::BTreeMap;
use uobject::net::{Client, Server};
use uobject::prelude::*;

#[derive(UEnum, Default)]
enum Deed {
    #[default]
    Rest,
    Tell(Vec<Deed>, Text, char, std::time::Duration),
    Seek(WeakObj, SubclassOf<Actor>, InstancedStruct),
}

#[derive(UClass)]
struct Rogue {
    #[uclass(base)]
    pawn: Pawn,
    #[uproperty(replicated, quantize = 0.5)]
    trail: Vec<(Vec3, [u8; 2])>,
    #[uproperty(replicated)]
    deeds: BTreeMap<String, (Deed, Vec<Obj>)>,
}

#[umethods]
impl Rogue {
    #[ufunction(server)]
    fn ask(&mut self, deeds: BTreeMap<String, (Deed, Vec<Obj>)>) {
        self.deeds = deeds;
    }

    #[ufunction(multicast, reliable)]
    fn tell(&self, _deed: Deed, _by: Obj) {}
}

fn deed(by: Obj) -> Deed {
    let seek = Deed::Seek(
        by.into(),
        SubclassOf::of::<Rogue>(),
        InstancedStruct::new(Transform::default()),
    );
    Deed::Tell(vec![seek, Deed::Rest], Text::invariant("Ho"), 'x', Default::default())
}

/// Each edit is the packet's number, an offset, and a byte to put there or in front of it.
fn edited(mut packet: Vec<u8>, number: u8, edits: &[u8]) -> Vec<u8> {
    for edit in edits.chunks_exact(3).filter(|edit| edit[0] % 32 == number) {
        let offset = (usize::from(edit[1]) + usize::from(edit[0] & 64) * 4) % packet.len();
        if edit[0] < 128 { packet[offset] = edit[2] } else { packet.insert(offset, edit[2]) }
    }
    packet
}

fn play(edits: &[u8]) -> uobject::Result<()> {
    let (mut host, mut guest, mut numbers) = (Runtime::new()?, Runtime::new()?, 0..);
    let (world, copy) = (host.create_world("/Game/Den")?, guest.create_world("/Game/Den")?);
    let (mut server, mut client) = (Server::new(&mut host, world)?, Client::new(&mut guest, copy)?);
    let (id, rogue) = (server.connect(), host.spawn_actor::<Rogue>(world).spawn()?);
    for frame in 0..7 {
        server.controller(id).map(|controller| host.possess(controller, rogue)).transpose()?;
        host[rogue].trail.push((Vec3::ONE, [frame; 2]));
        rogue.tell(deed(rogue.erase()), rogue.erase(), &mut host)?;
        if frame == 4 {
            host.add_component::<SceneComponent>(rogue).register()?;
        }
        server.tick(&mut host, 0.05)?;
        for (packet, number) in server.packets(id).into_iter().zip(&mut numbers) {
            client.receive(&edited(packet, number, edits));
        }
        for own in guest.actors::<Rogue>(copy) {
            own.ask(
                [(frame.to_string(), (deed(own.erase()), vec![own.erase()]))].into(),
                &mut guest,
            )?;
        }
        _ = client.tick(&mut guest, 0.05);
        for (packet, number) in client.packets().into_iter().zip(&mut numbers) {
            server.receive(id, &edited(packet, number, edits));
        }
    }
    guest.collect_garbage().and(host.collect_garbage()).map(drop)
}

libfuzzer_sys::fuzz_target!(|edits: &[u8]| play(edits).unwrap());
