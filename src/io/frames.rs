//! `.frames`: whole states, from which any other output can be written again.
//!
//! After the header come records of a length, a checksum and a state. It is a cache: only the build that wrote it need read it.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use glam::{DAffine3, DVec3, Vec3};
use xxhash_rust::xxh3::xxh3_64;

use super::growing::GrowingFile;
use super::output::{Frame, Writer};
use crate::checkpoint::identity;
use crate::files::Written;
use crate::model::Pose;
use crate::physics::motion::ColliderParts;
use crate::{ColliderState, Error, Model, Result, State};

const MAGIC: &[u8] = b"muslin frames 2\n";

type Record = (
    u64,
    f64,
    Vec<Vec3>,
    Vec<Vec3>,
    Vec<ColliderParts>,
    Vec<Option<Vec<DAffine3>>>,
    BTreeMap<usize, Vec<Vec3>>,
    Option<Vec<DVec3>>,
);

fn header(model: &Model) -> Result<Vec<u8>> {
    Ok([MAGIC, &xxh3_64(identity(model)?.as_bytes()).to_le_bytes()].concat())
}

pub struct FramesWriter {
    file: GrowingFile,
    header: Vec<u8>,
}

impl FramesWriter {
    pub fn open(path: &Path, model: &Model) -> io::Result<Self> {
        Ok(Self { file: GrowingFile::open(path, &[])?, header: header(model).map_err(io::Error::other)? })
    }
}

impl Writer for FramesWriter {
    fn write(&mut self, Frame { state, .. }: &Frame) -> io::Result<()> {
        let colliders: Vec<_> = state.colliders.iter().map(|collider| collider.to_parts()).collect();
        let poses: Vec<_> = state.poses.iter().map(|pose| pose.as_ref().map(|pose| &pose.joints)).collect();
        let given = Pose::given_vertices(&state.poses);
        let record = (
            state.frame,
            state.time,
            &state.positions,
            &state.velocities,
            colliders,
            poses,
            given,
            &state.collider_forces,
        );
        let bytes = postcard::to_stdvec(&record).map_err(io::Error::other)?;
        self.file.append(&self.header, &[&(bytes.len() as u64).to_le_bytes(), &xxh3_64(&bytes).to_le_bytes(), &bytes])
    }

    /// A checkpoint follows, which needs these frames and no longer the earlier ones.
    fn flush(&mut self) -> io::Result<()> {
        self.file.replace_earlier()
    }

    fn finish(self: Box<Self>) -> io::Result<Vec<Written>> {
        self.file.close()
    }
}

/// The states in a `.frames` file that a [`Recorder`](super::Recorder) wrote for the scene of `model`.
///
/// They end before the first that is cut short or damaged, as a run that was killed leaves one.
pub fn read_frames(path: impl AsRef<Path>, model: &Model) -> Result<impl Iterator<Item = State>> {
    let (path, header, model) = (path.as_ref(), header(model)?, model.clone());
    let refuse = |problem: String| Error::invalid(path.display().to_string(), problem);
    let mut file = BufReader::new(File::open(path).map_err(|cause| refuse(format!("cannot read it: {cause}")))?);
    if take(&mut file, header.len() as u64).is_none_or(|found| found != header) {
        return Err(refuse("it holds no frames of this scene; record them again".to_owned()));
    }
    Ok(std::iter::from_fn(move || read_state(&mut file, &model)).fuse())
}

fn take(file: &mut impl Read, length: u64) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    (file.take(length).read_to_end(&mut bytes).ok()? as u64 == length).then_some(bytes)
}

fn read_state(file: &mut impl Read, model: &Model) -> Option<State> {
    let mut word = || Some(u64::from_le_bytes(take(file, 8)?.try_into().ok()?));
    let (length, checksum) = (word()?, word()?);
    let bytes = take(file, length).filter(|bytes| xxh3_64(bytes) == checksum)?;
    let (frame, time, positions, velocities, colliders, joints, given, collider_forces): Record =
        postcard::from_bytes(&bytes).ok()?;
    let state = State {
        environment: model.environment(),
        frame,
        time,
        positions,
        velocities,
        roundings: Vec::new(),
        colliders: colliders.into_iter().map(ColliderState::from_parts).collect(),
        collider_forces,
        poses: model.poses_of(joints, &given)?,
        model: model.repinned(time).unwrap_or_else(|| model.clone()),
    };
    state.check().is_ok().then_some(state)
}
