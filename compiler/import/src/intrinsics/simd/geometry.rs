//! `Vector2`, `Vector3`, `Vector4`, `Quaternion` and `Plane` are structs of floats that compute as `Vector128<float>`.
//! Going there and back lane by lane, rather than through memory, lets the backend cancel the two.

use cilc_ir::{Operand, Ty};

use crate::emit::{Emitter, Kind, Value};
use crate::intrinsics::{DECLINED, Expansion, Site, gives};
use crate::repr::{Repr, StructRepr};

const LANES: u32 = 4;

pub fn expand(emit: &mut Emitter, site: &Site) -> Expansion {
    let signature = emit.types.signature(site.method)?;
    let (true, &[from], &[value]) = (site.name.starts_with("As"), signature.params, site.args) else { return DECLINED };
    let floats = Ty::vector(Ty::F32, LANES);
    match (emit.cx.repr(from)?, emit.cx.repr(signature.return_type)?) {
        (Repr::Struct(repr), Repr::Scalar(vector)) if vector.ty == floats && holds_floats(&repr) => {
            let place = emit.struct_place(value, from)?;
            let mut lanes = emit.load_parts(place, &repr);
            lanes.resize(LANES as usize, Operand::Const(Ty::F32, 0));
            gives(Value::new(Kind::Vector, emit.ir.build_vector(lanes)))
        }
        (Repr::Scalar(vector), Repr::Struct(repr)) if vector.ty == floats && holds_floats(&repr) => {
            let (vector, place) = (emit.coerce(value, floats)?, emit.temporary(signature.return_type)?);
            let lanes = (0..repr.parts.len()).map(|lane| emit.ir.extract_lane(vector, Operand::i32(lane as i32)));
            let lanes: Vec<Operand> = lanes.collect();
            emit.store_parts(place, &repr, &lanes);
            gives(emit.take(place)?)
        }
        _ => DECLINED,
    }
}

fn holds_floats(repr: &StructRepr) -> bool {
    (1..=LANES as usize).contains(&repr.parts.len()) && repr.parts.iter().all(|part| part.ty == Ty::F32)
}
