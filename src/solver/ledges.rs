//! Finds the ledges of a patch.
//!
//! A vertex sleeps until the cloth's fastest part could have brought it near a ridge. Then it lists the
//! ridges that almost touch each of its spokes, and keeps that list until its own fan has moved. A pair
//! on it is only looked at once the fan has moved by the gap that it had.

use glam::{DVec3, Vec3};

use super::{Patch, Task, lanes};
use crate::physics::Site;
use crate::physics::closest::share_along;
use crate::physics::collider::{Obstacle, surface_speed};
use crate::physics::ledge::{Corner, Ledge, Outlook, STRIDES, clearance, find_ledge};
use crate::physics::passage::{Ridge, height_over};
use crate::physics::real::{Mask, Real, Vector};

/// A list has room for its fan to move this share of a cell's diagonal, and for this many more strides.
const SKIN_SHARE: f64 = 0.05;
const SKIN_STEPS: f64 = 1.0;
/// A vertex is sent to sleep for at most this many diagonals, which bounds the search.
const MAX_SLEEP: f64 = 16.0;

pub struct Found {
    pub item: usize,
    pub lane: usize,
    /// Its place in [`Ledges::sharp`].
    sharp: usize,
    pub ledge: Ledge,
}

impl Found {
    pub fn is_of_same_vertex(&self, other: &Self) -> bool {
        (self.item, self.lane) == (other.item, other.lane)
    }

    #[inline(always)]
    pub fn mask<R: Real>(&self, zero: R) -> R::Mask {
        let mut lanes = zero;
        lanes.set_lane(self.lane, 1.0);
        zero.less_than(lanes)
    }
}

/// A collider that is sharp to the cloth.
struct Sharp {
    index: usize,
    obstacle: Obstacle<f64>,
    depth: f64,
    /// A bound throughout the frame, in m/s.
    speed: f64,
}

/// A vertex, or the far end of one of its spokes.
struct Member {
    vertex: u32,
    slot: usize,
    mobility: f64,
    /// Where it was when the list was made.
    anchor: DVec3,
}

/// A ridge in its collider's axes, and the members at the ends of a spoke.
struct Pair {
    sharp: usize,
    ends: [Vec3; 2],
    spoke: [usize; 2],
    /// Like the fan's: it cannot touch before.
    alarm: f64,
}

#[derive(Default)]
struct Fan {
    /// The vertex itself is the first.
    members: Vec<Member>,
    spokes: Vec<[usize; 2]>,
    pairs: Vec<Pair>,
    /// The list holds until the sweep and any member's motion add up to this, in m.
    expiry: f64,
}

pub struct Ledges<R> {
    /// In the order of the vertices.
    pub found: Vec<Found>,
    sharp: Vec<Sharp>,
    /// A bound on the speed of all ridges (m/s), and on how far they have come in this frame (m).
    speed: f64,
    sweep: f64,
    /// The cloth's, and the largest of this frame's outlooks. Both are in m.
    coarseness: f64,
    nearness: f64,
    /// A bound on how far any vertex has come in this frame, in m.
    mileage: f64,
    /// How far this step's contacts are looked for, at most, in m.
    stride: f64,
    /// For each item: where it last was, and the sum of mileage and sweep at which it wakes.
    naps: Vec<(Vector<R>, R)>,
    /// For each row.
    row_maxima: Vec<DVec3>,
    /// For each lane of each item, once it has been awake.
    fans: Vec<Option<Box<Fan>>>,
    /// Of the fan at hand.
    corners: Vec<Corner>,
}

impl<R: Real> Ledges<R> {
    pub fn new() -> Self {
        Self {
            found: Vec::new(),
            sharp: Vec::new(),
            speed: 0.0,
            sweep: 0.0,
            coarseness: 0.0,
            nearness: 0.0,
            mileage: 0.0,
            stride: 0.0,
            naps: Vec::new(),
            row_maxima: Vec::new(),
            fans: Vec::new(),
            corners: Vec::new(),
        }
    }

    /// Between frames, anything may have been moved.
    pub fn forget(&mut self, items: usize, task: &Task<R>) {
        (self.coarseness, self.nearness) = (task.cloth.coarseness(), 0.0);
        self.found.clear();
        self.naps.clear();
        self.mileage = 0.0;
        self.fans.resize_with(items * R::LANES, || None);
        self.fans.iter_mut().flatten().for_each(|fan| fan.members.clear());
    }

    /// For a step that starts `elapsed` (s) into the frame.
    pub fn place(&mut self, task: &Task<R>, elapsed: f64) {
        self.sharp.clear();
        if !self.fans.is_empty() {
            self.sharp.extend(task.span.model.ridges_for(task.cloth).map(|(index, ridges)| Sharp {
                index,
                obstacle: task.span.obstacle(index, elapsed, task.cloth, task.origin),
                depth: ridges.depth_for(task.cloth),
                speed: surface_speed(&task.span.envelope(index, 0.0, task.cloth, task.origin)),
            }));
        }
        self.speed = self.sharp.iter().map(|sharp| sharp.speed).fold(0.0, f64::max);
        self.sweep = self.speed * elapsed;
    }

    pub fn obstacle(&self, found: &Found) -> &Obstacle<f64> {
        &self.sharp[found.sharp].obstacle
    }

    /// The patch's velocities are taken as the travel.
    pub fn find<P: Patch<R>>(&mut self, patch: &mut P, sites: &[Site<R>], task: &Task<R>, outlook: Outlook) {
        self.found.clear();
        if self.fans.is_empty() {
            return;
        }
        self.nearness = self.nearness.max(outlook.nearness);
        patch.share();
        let (length, first_row) = (patch.row_length(), patch.first_row());
        let speed = self.clock_up(patch, sites, task.zero) + self.speed + outlook.fall.length();
        self.stride = STRIDES * speed * outlook.seconds;
        let horizon = self.mileage + self.sweep + self.stride;
        P::enable(
            task.zero,
            #[inline(always)]
            || {
                let zero = task.zero;
                for (item, site) in sites.iter().enumerate() {
                    let is_awake = site.is_free() & !zero.constant(horizon).less_than(self.naps[item].1);
                    if !is_awake.any() {
                        continue;
                    }
                    let is_awake = R::select(is_awake, zero.constant(1.0), zero);
                    let first =
                        task.cloth.vertex((item % length * R::LANES) as u32, (first_row + item / length) as u32);
                    for lane in 0..R::LANES {
                        if is_awake.lane(lane) > 0.0 {
                            let leeway = self.visit(patch, task, (item, lane, first + lane as u32), outlook);
                            self.naps[item].1.set_lane(lane, self.mileage + self.sweep + leeway);
                        }
                    }
                }
            },
        );
    }

    /// Adds the largest move of the whole cloth to the mileage, and returns its largest speed in m/s.
    fn clock_up<P: Patch<R>>(&mut self, patch: &mut P, sites: &[Site<R>], zero: R) -> f64 {
        if self.naps.is_empty() {
            self.naps.extend(patch.particles().iter().map(|particle| (particle.position, zero)));
        }
        let length = patch.row_length();
        self.row_maxima.resize(sites.len() / length, DVec3::ZERO);
        P::enable(
            zero,
            #[inline(always)]
            || {
                let (particles, mut moves, mut speeds) = (patch.particles(), zero, zero);
                for (particle, (last, _)) in particles.iter().zip(&mut self.naps) {
                    let moved = particle.position - std::mem::replace(last, particle.position);
                    moves = moves.max(moved.dot(moved));
                    speeds = speeds.max(particle.velocity.dot(particle.velocity));
                }
                self.row_maxima[0] =
                    DVec3::new(lanes(&moves).fold(0.0, f64::max), lanes(&speeds).fold(0.0, f64::max), 0.0);
            },
        );
        let squares = patch.combine(&self.row_maxima, DVec3::max);
        self.mileage += squares.x.sqrt();
        squares.y.sqrt()
    }

    /// Returns how far (m) the cloth can move before the vertex needs another look.
    #[inline(never)]
    fn visit(
        &mut self,
        patch: &impl Patch<R>,
        task: &Task<R>,
        (item, lane, vertex): (usize, usize, u32),
        outlook: Outlook,
    ) -> f64 {
        let mut stored = self.fans[item * R::LANES + lane].take();
        let listed = stored.as_deref().filter(|fan| !fan.members.is_empty());
        let current =
            listed.and_then(|fan| Some(self.gather(patch, fan, outlook)).filter(|motion| *motion < fan.expiry));
        let motion = if let Some(motion) = current {
            motion
        } else {
            let ([position, _], mut spread) = (patch.particle(patch.locate(vertex)), 0.0_f64);
            task.cloth.for_each_spoke(vertex, |[end, _]| {
                spread = spread.max(patch.particle(patch.locate(end))[0].distance_squared(position));
            });
            let leeway = self.leeway(task, position, spread.sqrt());
            if leeway > self.stride {
                self.fans[item * R::LANES + lane] = stored;
                return leeway;
            }
            self.list(patch, task, vertex, stored.get_or_insert_default(), outlook)
        };
        let fan = self.fans[item * R::LANES + lane].insert(stored.unwrap_or_default());
        let mut earliest = fan.expiry;
        for &Pair { sharp, ends, spoke: [end, third], alarm } in &fan.pairs {
            earliest = earliest.min(alarm);
            if alarm < motion {
                let corners = [self.corners[0], self.corners[end], self.corners[third]];
                let ledge = find_ledge(corners, self.sharp[sharp].ridge(ends), outlook);
                self.found.extend(ledge.map(|ledge| Found { item, lane, sharp, ledge }));
            }
        }
        earliest - motion
    }

    /// Fills in the corners. Returns the sweep and the largest motion from an anchor that this step's contacts depend on.
    fn gather(&mut self, patch: &impl Patch<R>, fan: &Fan, outlook: Outlook) -> f64 {
        let (mut moved, mut speed) = (0.0_f64, 0.0_f64);
        self.corners.clear();
        self.corners.extend(fan.members.iter().map(|&Member { slot, mobility, anchor, .. }| {
            let [position, travel] = patch.particle(slot);
            let travel = if mobility > 0.0 { travel + outlook.fall } else { travel };
            (moved, speed) = (moved.max(position.distance_squared(anchor)), speed.max(travel.length_squared()));
            Corner { position, travel, mobility }
        }));
        self.sweep + moved.sqrt() + STRIDES * (speed.sqrt() + self.speed) * outlook.seconds
    }

    /// How far (m) a fan of that `spread` (m) can move before it may touch a ridge, if that is more than a stride.
    fn leeway(&self, task: &Task<R>, position: DVec3, spread: f64) -> f64 {
        let mut leeway = self.stride + MAX_SLEEP * self.coarseness;
        for sharp in &self.sharp {
            let (point, reach) = (sharp.localise(position), spread + sharp.clearance(self.nearness));
            let (tree, mut cursor) = (sharp.tree(task), 0);
            while let Some(&[start, end, _]) = tree.next_facet(&mut cursor, point.as_vec3(), (leeway + reach) as f32) {
                let ends = [start.as_dvec3(), end.as_dvec3()];
                leeway = leeway.min(point.distance(ends[0].lerp(ends[1], share_along(ends, point))) - reach);
                if leeway <= self.stride {
                    return leeway;
                }
            }
        }
        leeway
    }

    /// Returns what [`gather`](Self::gather) does.
    fn list(&mut self, patch: &impl Patch<R>, task: &Task<R>, vertex: u32, fan: &mut Fan, outlook: Outlook) -> f64 {
        if fan.members.is_empty() {
            fan.assemble(patch, task, vertex);
        }
        fan.members.iter_mut().for_each(|member| member.anchor = patch.particle(member.slot)[0]);
        let stride = self.gather(patch, fan, outlook) - self.sweep;
        let skin = SKIN_SHARE * self.coarseness + (1.0 + SKIN_STEPS) * stride;
        fan.expiry = self.sweep + skin;
        fan.pairs.clear();
        let spread =
            self.corners.iter().map(|corner| corner.position.distance(self.corners[0].position)).fold(0.0, f64::max);
        for (index, sharp) in self.sharp.iter().enumerate() {
            let (point, radius) =
                (sharp.localise(self.corners[0].position), spread + sharp.clearance(self.nearness) + skin);
            let (tree, mut cursor) = (sharp.tree(task), 0);
            while let Some(&[start, end, _]) = tree.next_facet(&mut cursor, point.as_vec3(), radius as f32) {
                let ridge = sharp.ridge([start, end]);
                for &spoke in fan.spokes.iter().filter(|[far, third]| start != end || far != third) {
                    let height = height_over([0, spoke[0], spoke[1]].map(|at| self.corners[at].position), ridge);
                    let gap = height.map_or(skin, |height| height - sharp.obstacle.slop - self.nearness);
                    if gap < skin {
                        fan.pairs.push(Pair { sharp: index, ends: [start, end], spoke, alarm: self.sweep + gap });
                    }
                }
            }
        }
        self.sweep + stride
    }

    pub fn memory_bytes(&self) -> usize {
        let of_fan = |fan: &Fan| {
            size_of::<Fan>()
                + size_of_val(&fan.members[..])
                + size_of_val(&fan.spokes[..])
                + size_of_val(&fan.pairs[..])
        };
        let fans: usize = self.fans.iter().flatten().map(|fan| of_fan(fan)).sum();
        fans + size_of_val(&self.fans[..]) + size_of_val(&self.naps[..]) + size_of_val(&self.found[..])
    }
}

impl Fan {
    fn assemble<R: Real>(&mut self, patch: &impl Patch<R>, task: &Task<R>, vertex: u32) {
        let (cloth, members) = (task.cloth, &mut self.members);
        let mut enrol = |vertex: u32| {
            members.iter().position(|member| member.vertex == vertex).unwrap_or_else(|| {
                let is_pinned = cloth.pins().binary_search(&vertex).is_ok();
                let mobility = if is_pinned { 0.0 } else { cloth.stencil.mass / cloth.vertex_mass(vertex) };
                members.push(Member { vertex, slot: patch.locate(vertex), mobility, anchor: DVec3::ZERO });
                members.len() - 1
            })
        };
        enrol(vertex);
        self.spokes.clear();
        cloth.for_each_spoke(vertex, |spoke| self.spokes.push(spoke.map(&mut enrol)));
    }
}

impl Sharp {
    fn tree<'a, R>(&self, task: &Task<'a, R>) -> &'a crate::model::Tree {
        &task.span.model.ridges()[self.index].as_ref().expect("it was listed for its ridges").tree
    }

    fn localise(&self, point: DVec3) -> DVec3 {
        self.obstacle.localise::<f64>(point.into()).into()
    }

    #[inline]
    fn ridge(&self, ends: [Vec3; 2]) -> Ridge<'_> {
        let ends = ends.map(|end| self.obstacle.place::<f64>(end.as_dvec3().into()).into());
        Ridge { ends, obstacle: &self.obstacle, depth: self.depth }
    }

    fn clearance(&self, nearness: f64) -> f64 {
        clearance(&self.obstacle, self.depth, nearness)
    }
}
