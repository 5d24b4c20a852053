//! What a picture is of.

use super::View;
use crate::scene::Camera;
use crate::{ColliderState, MeshBuffers, Model, State};

/// What to draw, and from where.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Shot<'a> {
    /// Gives the colours and the colliders' shapes.
    pub model: &'a Model,
    /// The cloth, the poses of skins, and on the GPU the places of rigid bodies.
    pub mesh: &'a MeshBuffers,
    /// Where the colliders are.
    pub colliders: &'a [ColliderState],
    /// The point of view. Shadows are cast around its target.
    pub camera: Camera,
    /// Whether each pinned or attached vertex gets a dot.
    pub shows_pins: bool,
    pub(super) marked: Option<(View, &'a State)>,
}

impl<'a> Shot<'a> {
    /// A shot of these.
    pub fn new(model: &'a Model, mesh: &'a MeshBuffers, colliders: &'a [ColliderState], camera: Camera) -> Self {
        Self { model, mesh, colliders, camera, shows_pins: false, marked: None }
    }

    /// Shows a `view` of the cloth, which is worked out on the host from the `state` that the mesh holds.
    pub fn showing(self, view: View, state: &'a State) -> Self {
        Self { marked: (view != View::Fabric).then_some((view, state)), ..self }
    }
}
