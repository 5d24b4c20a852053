//! GarmentCode's JSON, checked and in metres.

use std::collections::BTreeMap;
use std::f64::consts::TAU;

use glam::{DAffine3, DQuat, DVec2, DVec3, EulerRot};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::formats::text::{self, excerpt};
use crate::limits::{MAX_COORDINATE, MAX_PATTERN_EDGES};

/// A curve is followed in so many chords, which miss the length of a whole circle by 0.003%.
const CHORDS: u32 = 256;
/// Files round the radius of a half circle, so it may be this share too small.
const RADIUS_SLACK: f64 = 0.01;

pub struct Pattern {
    pub panels: Vec<Panel>,
    pub stitches: Vec<Stitch>,
}

pub struct Panel {
    pub name: String,
    /// From its plane to its place around the body.
    pub placement: DAffine3,
    /// Each starts where the one before it ends.
    pub edges: Vec<Curve>,
}

/// An edge as a polyline.
pub struct Curve {
    /// Each with how far along the edge it is, in m.
    points: Vec<(f64, DVec2)>,
}

pub struct Stitch {
    /// Each is a panel and one of its edges.
    pub sides: [[usize; 2]; 2],
    /// Whether it joins the start of one to the start of the other, and not to its end.
    pub is_right_to_wrong: bool,
}

#[derive(Deserialize)]
#[serde(expecting = "an object with a `pattern`")]
struct Document {
    pattern: PatternObject,
    #[serde(default)]
    properties: Properties,
}

#[derive(Deserialize)]
#[serde(expecting = "an object with `panels` and `stitches`")]
struct PatternObject {
    panels: Map<String, Value>,
    #[serde(default)]
    stitches: Vec<Vec<Value>>,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "an object")]
struct Properties {
    units_in_meter: Option<f64>,
    curvature_coords: Option<String>,
    normalize_panel_translation: bool,
}

#[derive(Deserialize)]
#[serde(expecting = "an object with `vertices` and `edges`")]
struct PanelObject {
    vertices: Vec<DVec2>,
    edges: Vec<Value>,
    #[serde(default)]
    translation: DVec3,
    #[serde(default)]
    rotation: DVec3,
}

/// NumPy writes whole numbers as `2.0`.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
struct Index(usize);

impl TryFrom<f64> for Index {
    type Error = String;

    fn try_from(number: f64) -> Result<Self, String> {
        let index = Some(Self(number as usize)).filter(|index| index.0 as f64 == number);
        index.ok_or_else(|| format!("{number} is not an index; write a whole number from 0"))
    }
}

#[derive(Deserialize)]
#[serde(expecting = "an object with `endpoints`")]
struct EdgeObject {
    endpoints: [Index; 2],
    curvature: Option<Value>,
}

#[derive(Deserialize)]
#[serde(tag = "type", content = "params", rename_all = "lowercase", expecting = "an object with `type` and `params`")]
enum Curvature {
    Quadratic([DVec2; 1]),
    Cubic([DVec2; 2]),
    /// The radius, whether it is the larger arc, and whether it turns anticlockwise.
    Circle(f64, Flag, Flag),
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a flag of an arc must be 0, 1, true or false")]
enum Flag {
    Truth(bool),
    Number(f64),
}

#[derive(Deserialize)]
#[serde(expecting = "an object with `panel` and `edge`")]
struct SideObject {
    panel: String,
    edge: Index,
}

fn decode<T: DeserializeOwned>(value: Value) -> Result<T, String> {
    serde_path_to_error::deserialize(value).map_err(|error| error.to_string())
}

impl Pattern {
    pub fn parse(text: &str) -> Result<Self, String> {
        let json = text::decode(text.as_bytes())?;
        let json = serde_json::from_str(&json).map_err(|error| format!("it is not valid JSON: {error}"))?;
        let Document { pattern, properties } =
            decode(json).map_err(|problem| format!("it is not a GarmentCode pattern: {problem}"))?;
        if pattern.panels.is_empty() {
            return Err("it has no panels; add one".to_owned());
        }
        let units = properties.units_in_meter.unwrap_or(100.0);
        if !(1e-3..=1e6).contains(&units) {
            return Err(format!("`units_in_meter` is {units}; use 100 for centimetres"));
        }
        if properties.normalize_panel_translation {
            return Err(
                "`normalize_panel_translation` is on; open and save it in GarmentCode, which applies that".to_owned()
            );
        }
        let (is_absolute, mut room) =
            (properties.curvature_coords.as_deref() == Some("absolute"), MAX_PATTERN_EDGES as usize);
        let panels = pattern.panels.into_iter().map(|(name, value)| {
            let object: PanelObject =
                decode(value).map_err(|problem| format!("panel {}: {problem}", excerpt(&name)))?;
            room = room
                .checked_sub(object.edges.len())
                .ok_or(format!("it has more than the limit of {MAX_PATTERN_EDGES} edges; simplify it"))?;
            Panel::new(name, object, 1.0 / units, is_absolute)
        });
        let panels = panels.collect::<Result<Vec<_>, _>>()?;
        let places = panels.iter().enumerate().map(|(index, panel)| (panel.name.as_str(), index)).collect();
        let stitch = |(index, items)| {
            Stitch::new(items, &panels, &places).map_err(|problem| format!("stitch {index}: {problem}"))
        };
        let stitches = pattern.stitches.into_iter().enumerate().map(stitch).collect::<Result<_, _>>()?;
        Ok(Self { panels, stitches })
    }
}

impl Panel {
    fn new(
        name: String,
        PanelObject { vertices, edges, translation, rotation }: PanelObject,
        metres: f64,
        is_absolute: bool,
    ) -> Result<Self, String> {
        let [x, y, z] = rotation.to_array().map(f64::to_radians);
        let placement =
            DAffine3::from_rotation_translation(DQuat::from_euler(EulerRot::XYZEx, x, y, z), translation * metres);
        let (mut panel, mut ends) = (Self { name, placement, edges: Vec::new() }, Vec::new());
        for (index, value) in edges.into_iter().enumerate() {
            let edge = decode(value).and_then(|edge: EdgeObject| {
                ends.push(edge.endpoints.map(|index| index.0));
                Curve::new(edge, &vertices, metres, is_absolute)
            });
            panel.edges.push(edge.map_err(|problem| format!("{}: {problem}", panel.edge_name(index)))?);
        }
        if ends.len() < 2 {
            return Err(format!("panel {} has {} edges; give it a loop of them", excerpt(&panel.name), ends.len()));
        }
        for (index, &[_, end]) in ends.iter().enumerate() {
            let next = (index + 1) % ends.len();
            if vertices[end] != vertices[ends[next][0]] {
                let (edge, start) = (panel.edge_name(index), ends[next][0]);
                return Err(format!(
                    "{edge}: it ends at vertex {end}, but edge {next} starts at vertex {start}; list the edges as a closed loop"
                ));
            }
        }
        Ok(panel)
    }

    pub fn edge_name(&self, edge: usize) -> String {
        format!("panel {}, edge {edge}", excerpt(&self.name))
    }

    /// In m². It is positive if the edges run anticlockwise.
    pub fn signed_area(&self) -> f64 {
        let chords = self.edges.iter().flat_map(|edge| edge.points.windows(2));
        chords.map(|ends| ends[0].1.perp_dot(ends[1].1) / 2.0).sum()
    }

    /// In m.
    pub fn perimeter(&self) -> f64 {
        self.edges.iter().map(Curve::length).sum()
    }
}

impl Curve {
    fn new(edge: EdgeObject, vertices: &[DVec2], metres: f64, is_absolute: bool) -> Result<Self, String> {
        let missing =
            |index| format!("vertex {index} is out of range, as there are {}, numbered from 0", vertices.len());
        let [start, end] =
            edge.endpoints.map(|Index(index)| vertices.get(index).copied().ok_or_else(|| missing(index)));
        let (start, end) = (start?, end?);
        let control = |point: DVec2| if is_absolute { point } else { start + (end - start).rotate(point) };
        // The first version of the format has only the control point of a quadratic.
        let curvature = edge.curvature.map(|own| {
            if own.is_array() { decode(own).map(|point| Curvature::Quadratic([point])) } else { decode(own) }
        });
        let points = match curvature.transpose().map_err(|problem| format!("its curvature: {problem}"))? {
            None => vec![start, end],
            Some(Curvature::Quadratic([only])) => sample(|share| bezier([start, control(only), end], share)),
            Some(Curvature::Cubic([first, second])) => {
                sample(|share| bezier([start, control(first), control(second), end], share))
            }
            Some(Curvature::Circle(radius, is_large, is_anticlockwise)) => {
                arc([start, end], radius, [is_large, is_anticlockwise].map(|flag| flag.is_set()))?
            }
        };
        if !points.iter().all(|point| (point * metres).abs().cmple(DVec2::splat(MAX_COORDINATE)).all()) {
            return Err(format!("it reaches past {MAX_COORDINATE:e} m; check its vertices and its curvature"));
        }
        let first = points[0];
        let measured = |last: &mut (f64, DVec2), point: DVec2| {
            *last = (last.0 + last.1.distance(point), point);
            Some(*last)
        };
        Ok(Self {
            points: points.into_iter().map(|point| point * metres).scan((0.0, first * metres), measured).collect(),
        })
    }

    /// In m.
    pub fn length(&self) -> f64 {
        self.points[self.points.len() - 1].0
    }

    /// After a `share` of its length.
    pub fn at(&self, share: f64) -> DVec2 {
        let distance = share * self.length();
        let after = self.points.partition_point(|point| point.0 <= distance).min(self.points.len() - 1);
        let [(near, from), (far, to)] = [self.points[after - 1], self.points[after]];
        if far > near { from.lerp(to, (distance - near) / (far - near)) } else { to }
    }
}

impl Flag {
    fn is_set(&self) -> bool {
        match *self {
            Self::Truth(truth) => truth,
            Self::Number(number) => number != 0.0,
        }
    }
}

fn sample(curve: impl Fn(f64) -> DVec2) -> Vec<DVec2> {
    (0..=CHORDS).map(|chord| curve(f64::from(chord) / f64::from(CHORDS))).collect()
}

/// By de Casteljau's rule.
fn bezier<const POINTS: usize>(mut points: [DVec2; POINTS], share: f64) -> DVec2 {
    for count in (1..POINTS).rev() {
        (0..count).for_each(|index| points[index] = points[index].lerp(points[index + 1], share));
    }
    points[0]
}

fn arc([start, end]: [DVec2; 2], radius: f64, [is_large, is_anticlockwise]: [bool; 2]) -> Result<Vec<DVec2>, String> {
    let half = start.distance(end) / 2.0;
    if half == 0.0 || radius < (1.0 - RADIUS_SLACK) * half {
        return Err(format!(
            "no arc of radius {radius} joins ends that are {:.4} apart; use at least half that",
            2.0 * half
        ));
    }
    let (radius, turn) = (radius.max(half), if is_anticlockwise { 1.0 } else { -1.0 });
    let smaller = 2.0 * (half / radius).asin();
    let angle = if is_large { TAU - smaller } else { smaller };
    let centre = start.midpoint(end) + (end - start).normalize().perp() * turn * radius * (angle / 2.0).cos();
    Ok(sample(|share| centre + DVec2::from_angle(turn * angle * share).rotate(start - centre)))
}

impl Stitch {
    fn new(items: Vec<Value>, panels: &[Panel], places: &BTreeMap<&str, usize>) -> Result<Self, String> {
        let (tags, sides): (Vec<_>, Vec<_>) = items.into_iter().partition(Value::is_string);
        if let Some(tag) = tags.iter().filter_map(Value::as_str).find(|&tag| tag != "right_wrong") {
            return Err(format!("the tag {} is not known; write `right_wrong`, or none", excerpt(tag)));
        }
        let side = |value| {
            let SideObject { panel: name, edge: Index(edge) } = decode(value)?;
            let missing =
                || format!("there is no panel {} for its edge {edge}; name one of the pattern's", excerpt(&name));
            let panel = *places.get(name.as_str()).ok_or_else(missing)?;
            match panels[panel].edges.len() {
                count if edge < count => Ok([panel, edge]),
                count => Err(format!(
                    "{} is out of range, as there are {count}, numbered from 0",
                    panels[panel].edge_name(edge)
                )),
            }
        };
        match sides.into_iter().map(side).collect::<Result<Vec<_>, _>>()?[..] {
            [first @ [panel, edge], second] if first == second => {
                Err(format!("it joins {} to itself; split that edge in two", panels[panel].edge_name(edge)))
            }
            [first, second] => Ok(Self { sides: [first, second], is_right_to_wrong: !tags.is_empty() }),
            ref sides => Err(format!("it has {} sides; give it two", sides.len())),
        }
    }
}
