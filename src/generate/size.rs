//! The size that inputs aim for.

use specgen_compile::Size;

use super::policy::DEFAULT_SIZES;
use crate::spec::Spec;

/// The mean size: the caller's, the spec's, or a guess.
pub fn mean_size(spec: &Spec, size: Option<u64>) -> Size {
    let program = &spec.program;
    let asked = size.or(program.settings.size);
    let usual = spec.plan.typical_size.clamp(DEFAULT_SIZES.0, DEFAULT_SIZES.1);
    let usual = usual.max(program.rule(program.root).drawn.min.saturating_mul(2));
    Size {
        bytes: asked.unwrap_or(usual).min(program.limits.size() * 2 / 3),
        is_asked: asked.is_some(),
    }
}
