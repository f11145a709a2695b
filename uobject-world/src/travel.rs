//! Taking actors to another level, and a world to another map.
//!
//! The world keeps its handle, its timers and its order of ticks. So those who travel simply go on
//! playing while the levels around them are exchanged.

use crate::actor::Stage;
use crate::failures::Failures;
use crate::resume::{self, Replaced};
use crate::world::{Phase, enclosing, inners_of, open_world_of};
use crate::{
    Actor, Component, Keep, Level, World, attachment, levels, spawn, streaming, subsystems,
};
use uobject_core::hooks::require_no_hook_running;
use uobject_core::{
    ErrorKind, IsA, Name, Obj, ObjectFlags, Result, Runtime, UStruct, WeakObj, bail, error,
};
use uobject_serialize::support::{self as saves, CopyOrigin};

/// Where a world is to go, and who goes along. See [`travel`](crate::RuntimeWorlds::travel).
#[derive(Clone, Debug)]
#[must_use = "pass it to `travel`"]
pub struct Travel(pub(crate) TravelRequest);

/// A save game holds one that waits for the end of the frame.
#[derive(UStruct, Clone, Debug, Default)]
#[ustruct(module = "Engine")]
pub(crate) struct TravelRequest {
    #[uproperty]
    map: Name,
    #[uproperty]
    party: Vec<WeakObj<Actor>>,
    #[uproperty]
    entrance: Option<Name>,
}

impl Travel {
    /// To the map in this package, or to the one that a `&SoftObj<World>` names.
    pub fn to(map: impl Into<Name>) -> Self {
        let path: Name = map.into();
        let map = path.split('.').next().unwrap_or_default().into();
        Self(TravelRequest { map, ..TravelRequest::default() })
    }

    /// Takes these actors along, with those that they own and those that are attached to them.
    pub fn with<T: IsA<Actor>>(mut self, party: impl IntoIterator<Item = Obj<T>>) -> Self {
        self.0.party.extend(party.into_iter().map(|it| WeakObj::from(it.upcast::<Actor>())));
        self
    }

    /// Puts the first of the party where the map has an actor with this tag, and the others around it as they were.
    pub fn arrive_at(self, tag: impl Into<Name>) -> Self {
        Self(TravelRequest { entrance: Some(tag.into()), ..self.0 })
    }
}

struct Destination {
    package: Name,
    copy_of: Option<CopyOrigin>,
    /// It has no file, and starts empty.
    is_blank: bool,
}

impl Destination {
    /// A world that is a copy goes to a copy.
    fn of(rt: &Runtime, world: Obj<World>, map: &str) -> Result<Self> {
        let map = saves::present_package_name(rt, &saves::stored_package_name(rt, map)?)?;
        let copy = saves::origin_of(rt, rt.package(world)?).map(|origin| {
            let first =
                Some(&rt[world].first_map).filter(|it| !it.is_empty()).unwrap_or(&origin.source);
            let (name, copy_of) = crate::level_packages::copy_in(&origin.family, &map);
            (if *first == map { origin.family.clone() } else { name }, copy_of)
        });
        let (package, copy_of) = copy.unzip();
        Ok(Self { package: package.unwrap_or(map), copy_of, is_blank: false })
    }

    fn load(&self, rt: &mut Runtime) -> Result<(Obj<World>, Obj<Level>)> {
        let is_absent =
            rt.find_package(&self.package).is_none_or(|it| rt.inners(it).next().is_none());
        match &self.copy_of {
            Some(origin) if is_absent => {
                saves::copy_packages(rt, &[(self.package.clone(), origin.clone())])?
            }
            None if is_absent && self.is_blank => _ = levels::create_closed(rt, &self.package)?,
            _ => {}
        }
        levels::find(rt, &self.package)
    }

    /// Loads it, so that what can go wrong does before anything has changed.
    fn check(&self, rt: &mut Runtime, world: Obj<World>, entrance: Option<&Name>) -> Result<()> {
        let level = match self.load(rt) {
            // A map that was created during play is nothing but what is remembered of it.
            Err(error)
                if error.kind() == ErrorKind::NotFound
                    && saves::adopt_remembered(rt, &self.package, world.erase())? =>
            {
                return Ok(());
            }
            found => found?.1,
        };
        if let Some(user) = rt[level].world.filter(|&it| it != world) {
            bail!(InvalidOperation, "`{}` is in use by `{}`", self.package, rt.view(user));
        }
        entrance.map_or(Ok(()), |tag| find_entrance(rt, level, tag).map(drop))
    }
}

fn find_entrance(rt: &Runtime, level: Obj<Level>, tag: &Name) -> Result<Obj<Actor>> {
    let missing = || {
        let known = inners_of::<Actor>(rt, level).flat_map(|it| &rt[it].tags);
        error!(NotFound, "`{}` has no actor with the tag `{tag}`", rt.view(level).package())
            .suggest(tag, known)
    };
    inners_of::<Actor>(rt, level).find(|&it| rt[it].has_tag(tag)).ok_or_else(missing)
}

fn parent_actor(rt: &Runtime, actor: Obj<Actor>) -> Option<Obj<Actor>> {
    enclosing(rt, rt[actor].attached_to.get(rt)?)
}

/// These actors first, and then those among `others` that they own or that are attached to them.
fn with_followers(rt: &Runtime, first: &[Obj<Actor>], others: &[Obj<Actor>]) -> Vec<Obj<Actor>> {
    let mut followers = foldhash::HashMap::<_, Vec<_>>::default();
    for &actor in others {
        [rt[actor].owner, parent_actor(rt, actor)]
            .into_iter()
            .flatten()
            .for_each(|it| followers.entry(it).or_default().push(actor));
    }
    let (mut all, mut seen) = (Vec::new(), foldhash::HashSet::default());
    let mut next = std::collections::VecDeque::from_iter(first.iter().copied());
    while let Some(actor) = next.pop_front() {
        if crate::startup::stage(rt, actor) != Stage::Ending && seen.insert(actor) {
            all.push(actor);
            next.extend(followers.remove(&actor).unwrap_or_default());
        }
    }
    all
}

/// Moves the objects that the party refers to, and that would be unloaded with `packages`, into the party.
fn gather_belongings(rt: &mut Runtime, party: &[Obj<Actor>], packages: &[Obj]) -> Result<()> {
    let members: foldhash::HashSet<_> = party.iter().copied().collect();
    let mut next: Vec<_> = party
        .iter()
        .flat_map(|&actor| rt.descendants(actor).chain([actor.erase()]).map(move |it| (it, actor)))
        .collect();
    let mut seen: foldhash::HashSet<_> = next.iter().map(|it| it.0).collect();
    while let Some((holder, actor)) = next.pop() {
        let (values, mut targets) = (rt.view(holder).properties(), Vec::new());
        values.visit_handles(values.plan().with_handles(), |_, edge| {
            targets.extend(edge.is_strong.then_some(edge.target))
        });
        for target in targets {
            let Some(own) = rt.valid_view(target).ok().filter(|_| seen.insert(target)) else {
                continue;
            };
            let is_in_play = own.cast::<Actor>().is_some()
                || own.cast::<Component>().is_some()
                || own.cast::<Level>().is_some()
                || own.cast::<World>().is_some();
            let is_leaving = packages.contains(&own.package().handle());
            let is_asset = !is_leaving && own.flags().contains(ObjectFlags::LOADED)
                || own.is_template()
                || own.outer().is_none();
            if is_in_play || is_asset || own.flags().contains(ObjectFlags::DEFAULT_SUBOBJECT) {
                continue;
            }
            if is_leaving && own.enclosing::<Actor>().is_none_or(|it| !members.contains(&it)) {
                release(rt, target)?;
                saves::move_object(rt, target, actor.erase());
            }
            next.extend(rt.descendants(target).chain([target]).map(|it| (it, actor)));
        }
    }
    Ok(())
}

/// What its level gave it becomes what it was spawned with.
fn release(rt: &mut Runtime, object: Obj) -> Result<()> {
    if rt.view(object).flags().contains(ObjectFlags::LOADED) {
        saves::release_from_package(rt, object)?;
        spawn::note_spawn_values(rt, object);
    }
    Ok(())
}

/// Puts the actors into a level, or for a moment outside any.
fn put_into(rt: &mut Runtime, party: &[Obj<Actor>], outer: Obj) {
    let party: Vec<_> = party.iter().copied().filter(|&it| rt.is_valid(it)).collect();
    let members: foldhash::HashSet<_> = party.iter().copied().collect();
    let left: foldhash::HashSet<_> =
        party.iter().filter_map(|it| enclosing::<Level>(rt, it.erase())).collect();
    left.into_iter().for_each(|level| rt[level].actors.retain(|it| !members.contains(it)));
    for actor in party {
        saves::move_object(rt, actor.erase(), outer);
        rt[actor].is_in_level = false;
        crate::actor::enter_level(rt, actor);
    }
}

/// Parts the party from the levels that it is in.
fn set_out(rt: &mut Runtime, party: &[Obj<Actor>], levels: &[Obj<Level>]) -> Result<()> {
    gather_belongings(
        rt,
        party,
        &Vec::from_iter(levels.iter().map(|&it| rt.view(it).package().handle())),
    )?;
    saves::keep_referrers(rt, party.iter().map(|it| it.erase()));
    party.iter().try_for_each(|actor| release(rt, actor.erase()))
}

pub(crate) fn move_to_level(rt: &mut Runtime, actor: Obj<Actor>, level: Obj<Level>) -> Result<()> {
    spawn::require_in_world(rt, actor)?;
    let world = open_world_of(rt, actor.erase())?;
    if rt.try_get(level)?.world != Some(world) || rt[level].is_leaving {
        bail!(
            InvalidOperation,
            "`{}` is not a level of the world of `{}`",
            rt.view(level),
            rt.view(actor)
        );
    }
    let Some(own) = enclosing::<Level>(rt, actor.erase()).filter(|&it| it != level) else {
        return Ok(());
    };
    let party = with_followers(rt, &[actor], &Vec::from_iter(inners_of(rt, own)));
    // In an editor, the two files note the move instead.
    if rt[world].phase == Phase::Playing {
        set_out(rt, &party, &[own])?;
    }
    put_into(rt, &party, level.erase());
    Ok(())
}

/// Moves one actor of a client to the level that its server has it in.
pub fn follow_to_level(rt: &mut Runtime, actor: Obj<Actor>, level: Obj<Level>) {
    put_into(rt, &[actor], level.erase());
}

pub(crate) fn request(rt: &mut Runtime, context: Obj, Travel(travel): Travel) -> Result<()> {
    let world = open_world_of(rt, context)?;
    if rt[world].phase != Phase::Playing || rt[world].follows_server() {
        let why =
            if rt[world].follows_server() { "follows its server's" } else { "is not playing" };
        bail!(InvalidOperation, "`{}` {why}, and so cannot travel", rt.view(world));
    }
    for member in &travel.party {
        let Some(member) = member.get(rt) else {
            bail!(InvalidOperation, "an actor of the party has been destroyed");
        };
        if rt[member].world != Some(world) {
            let error = error!(InvalidOperation, "it is not in the world that travels");
            return Err(rt.blame(member.erase(), error));
        }
    }
    if resume::is_removal_repeated(rt, world.erase()) {
        return Ok(());
    }
    Destination::of(rt, world, &travel.map)?.check(rt, world, travel.entrance.as_ref())?;
    rt[world].next_travel = Some(travel);
    match require_no_hook_running(rt, "a world cannot travel") {
        Ok(()) => go_if_requested(rt, world),
        Err(_) => Ok(()),
    }
}

pub(crate) fn go_if_requested(rt: &mut Runtime, world: Obj<World>) -> Result<()> {
    if rt.get(world).is_none_or(|it| it.next_travel.is_none() || it.phase != Phase::Playing) {
        return Ok(());
    }
    let TravelRequest { map, party, entrance } = rt[world].next_travel.take().expect("just seen");
    let party: Vec<_> = party.iter().filter_map(|it| it.get(rt)).collect();
    go(rt, world, &Destination::of(rt, world, &map)?, &party, entrance.as_ref())
}

/// Gives a client's world a map as its file has it. `None` is its own map. The `party` goes along.
pub fn follow_to_map(
    rt: &mut Runtime,
    world: Obj<World>,
    map: Option<&str>,
    party: &[Obj<Actor>],
) -> Result<()> {
    let (own, has_file) =
        (rt.package(world)?, rt.view(world).flags().contains(ObjectFlags::LOADED));
    let destination = match map {
        Some(map) => Destination { package: map.into(), copy_of: None, is_blank: false },
        None => Destination {
            package: rt.name(own)?,
            copy_of: saves::origin_of(rt, own).cloned(),
            is_blank: !has_file,
        },
    };
    destination.check(rt, world, None).and_then(|()| go(rt, world, &destination, party, None))
}

fn go(
    rt: &mut Runtime,
    world: Obj<World>,
    destination: &Destination,
    party: &[Obj<Actor>],
    entrance: Option<&Name>,
) -> Result<()> {
    let mut failures = Failures::default();
    streaming::finish_starting(rt, world, &mut failures);
    rt[world].schedule.admit();
    let (levels, remembers) = (rt[world].levels.clone(), !rt[world].follows_server());
    let all = levels::actors_in(rt, &levels);
    let always = all
        .iter()
        .copied()
        .filter(|&it| subsystems::travels(rt, it) || resume::is_outlasting(&rt[it]));
    let first: Vec<_> = party.iter().copied().chain(always).collect();
    // A server says for itself what becomes of each placed actor.
    let party = with_followers(rt, &first, if remembers { &all } else { &[] });
    for &actor in &party {
        if parent_actor(rt, actor).is_some_and(|it| !party.contains(&it)) {
            attachment::detach(rt, actor.erase(), Keep::World)?;
        }
    }
    set_out(rt, &party, &levels)?;
    put_into(rt, &party, rt.transient_package().erase());

    let packages: Vec<_> = levels.iter().map(|&it| rt.view(it).package().handle()).collect();
    let names: Vec<_> = packages.iter().map(|&it| rt.view(it).name().to_name()).collect();
    let origin =
        saves::origin_of(rt, rt.package(world)?).map(|it| it.source.clone()).unwrap_or_default();
    let first_map = Some(rt[world].first_map.clone()).filter(|it| !it.is_empty()).unwrap_or(origin);
    let remembered = if remembers { &packages[..] } else { &[] };
    let exchanged = crate::level_packages::remember(rt, world, remembered).and_then(|()| {
        rt.atomically(|rt| {
            let replaced = Replaced::new(rt, vec![world]);
            // One that has no file is loaded by the recall.
            _ = destination.load(rt);
            saves::recall(rt, &destination.package)?;
            let (new, level) = destination.load(rt)?;
            if remembers {
                crate::level_packages::recall_streamed(rt, new, &destination.package)?;
            }
            Ok((replaced, (new, level)))
        })
    });
    let (mut replaced, (new, level)) = exchanged.inspect_err(|_| {
        put_into(rt, &party, levels[0].erase());
        names.iter().for_each(|name| _ = saves::forget(rt, name));
    })?;
    rt[new].persistent_level = Some(level);
    replaced.successors.push((world, new));
    let (time, random, phase) = (rt[world].time, rt[world].random, rt[world].phase);
    replaced.end_play(rt);
    let history = std::mem::take(&mut rt[world].history);
    replaced.finish(rt);

    let own = &mut rt[world];
    (own.time, own.random, own.first_map, own.history) = (time, random, first_map, history);
    own.travels += 1;
    // A client is told of each level that is streamed in.
    own.streamed.retain(|_| remembers);
    if let Some(tag) = entrance {
        failures.note(find_entrance(rt, level, tag).and_then(|it| arrive(rt, &party, it)));
    }
    put_into(rt, &party, level.erase());
    failures.note(resume::bring_to(rt, world, phase));
    failures.note(saves::forget(rt, &destination.package).map(drop));
    failures.finish()
}

fn arrive(rt: &mut Runtime, party: &[Obj<Actor>], entrance: Obj<Actor>) -> Result<()> {
    let has_place = |&it: &Obj<Actor>| {
        rt.is_valid(it)
            && parent_actor(rt, it).is_none()
            && !subsystems::travels(rt, it)
            && !resume::is_outlasting(&rt[it])
    };
    let placed: Vec<_> = party.iter().copied().filter(has_place).collect();
    let Some(&first) = placed.first() else { return Ok(()) };
    let shift = attachment::world_transform(rt, entrance.erase())?.translation
        - rt[first].transform.translation;
    placed.into_iter().for_each(|actor| rt[actor].transform.translation += shift);
    Ok(())
}

/// How often the world has travelled.
pub fn travel_count(world: &World) -> u32 {
    world.travels
}
