//! Makes one file of the two that the vendor's compiler sees.
//!
//! It reads a file twice: with `__BANG_ARCH__` for the device, and without it for the host. Macros such as the size
//! of NRAM differ between the two. So each host function is taken from the host's pass, and all else from the
//! device's. A constant that differs is kept twice, and host functions are given the host's.

use foldhash::{HashMap, HashSet};

use super::items::Item;
use super::tokens::Location;

const ON_HOST: &str = "_tileproof_on_host";

/// Where an item starts, and how many started there before it. It is the same in both passes.
type Key<'t> = (Location<'t>, usize);

fn keyed<'t>(items: Vec<Item<'t>>) -> Vec<(Key<'t>, Item<'t>)> {
    let mut counts = HashMap::default();
    let with_key = |item: Item<'t>| {
        let at = item.tokens[0].at;
        let count = counts.entry(at).or_insert(0);
        *count += 1;
        ((at, *count), item)
    };
    items.into_iter().map(with_key).collect()
}

pub(super) fn merge<'t>(device: Vec<Item<'t>>, host: Vec<Item<'t>>) -> Vec<Item<'t>> {
    let device = keyed(device);
    let in_device: HashSet<_> = device.iter().map(|(key, _)| *key).collect();
    let mut paired = HashMap::default();
    // What only the host's pass has, by the last item before it that both have.
    let mut followers = HashMap::<_, Vec<Item>>::default();
    let mut last = None;
    for (key, item) in keyed(host) {
        if in_device.contains(&key) {
            paired.insert(key, item);
            last = Some(key);
        } else if !item.is_of_device() {
            followers.entry(last).or_default().push(item);
        }
    }
    let unpaired = device.iter().filter(|(key, _)| !paired.contains_key(key));
    let replacements = followers.values().flatten().filter(|item| is_for_host_alone(item));
    let replaced = names(replacements);
    let mut merged = Merged {
        only_on_device: names(unpaired.map(|(_, item)| item)),
        doubled: HashSet::default(),
        items: Vec::new(),
    };
    followers.remove(&None).into_iter().flatten().for_each(|item| merged.add_from_host(item));
    for (key, item) in device {
        let is_replaced =
            || is_for_host_alone(&item) && item.name().is_some_and(|name| replaced.contains(name));
        match paired.remove(&key) {
            Some(on_host) => merged.add_pair(item, on_host),
            None if is_replaced() => {}
            None => merged.items.push(item),
        }
        followers
            .remove(&Some(key))
            .into_iter()
            .flatten()
            .for_each(|item| merged.add_from_host(item));
    }
    merged.items
}

fn names<'i, 't: 'i>(items: impl Iterator<Item = &'i Item<'t>>) -> HashSet<Vec<u8>> {
    items.filter(|item| !item.is_of_system()).filter_map(Item::name).map(<[u8]>::to_vec).collect()
}

/// A function or a variable that the device cannot use.
fn is_for_host_alone(item: &Item) -> bool {
    !item.is_of_system() && !item.is_of_device() && item.is_definition() && !item.is_constant()
}

struct Merged<'t> {
    /// The names of the items that only the device's pass has.
    only_on_device: HashSet<Vec<u8>>,
    /// The constants that the host has its own copy of.
    doubled: HashSet<Vec<u8>>,
    items: Vec<Item<'t>>,
}

impl<'t> Merged<'t> {
    fn add_pair(&mut self, on_device: Item<'t>, on_host: Item<'t>) {
        if on_device.is_of_system() || on_device.is_of_device() || !on_device.is_definition() {
            return self.items.push(on_device);
        } else if !on_device.is_constant() {
            return self.items.push(self.for_host(&on_host));
        }
        let differs = !self.for_host(&on_host).is_spelled_as(&on_device);
        self.items.push(on_device);
        if differs {
            self.double(&on_host);
        }
    }

    /// If the device's pass has the name too, the two are branches of one `#if`.
    fn add_from_host(&mut self, item: Item<'t>) {
        let clashes = item.name().is_some_and(|name| self.only_on_device.contains(name));
        if item.is_of_system() {
            self.items.push(item);
        } else if !clashes || is_for_host_alone(&item) {
            self.items.push(self.for_host(&item));
        } else if item.is_definition() {
            self.double(&item);
        }
    }

    /// A member that is defined outside its class cannot have a second name.
    fn double(&mut self, on_host: &Item<'t>) {
        let Some(name) = on_host.name() else { return };
        let is_member =
            on_host.tokens.windows(2).any(|pair| pair[0].is("::") && *pair[1].text == *name);
        if !is_member {
            self.doubled.insert(name.to_vec());
            self.items.push(self.for_host(on_host));
        }
    }

    fn for_host(&self, item: &Item<'t>) -> Item<'t> {
        let mut tokens = item.tokens.clone();
        for position in 0..tokens.len() {
            let is_member = position > 0 && tokens[position - 1].is_any(&[".", "->"]);
            if !is_member && self.doubled.contains(&*tokens[position].text) {
                tokens[position] = tokens[position].renamed(ON_HOST);
            }
        }
        Item { tokens }
    }
}
