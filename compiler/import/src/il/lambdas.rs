//! Makes at compile time the delegates that C# makes on first use: those of static methods, and of lambdas that capture
//! nothing. As constants, they tell the optimiser which code each call of them runs.

use cilc_ir::{Data, Operand, Pointer, Storage, SymbolId, Ty};
use cilc_items::{Code, DataItem};
use cilc_metadata::{BranchCondition, Instruction};
use cilc_types::{FieldId, MethodId, TypeId};

use super::Walker;
use crate::emit::Value;

impl Walker<'_> {
    /// The value of the `ldsfld` at `position`, if that starts `cache ??= new Delegate(target, &Method)`. The rest of
    /// the idiom is then skipped by its own branch.
    pub(super) fn cached_lambda(&mut self, cache: FieldId, position: usize) -> Option<Value> {
        let (cx, types) = (self.emit.cx, self.emit.types);
        // No source code can name such a class, so nothing else writes the field.
        if !types.type_name(cache.owner).starts_with("<>") || !cx.environment.is_ahead_of_time() || cx.is_interpreting()
        {
            return None;
        }
        let (ty, target, method) = self.match_idiom(cache, position)?;
        let own = cx.symbol(DataItem::Lambda(cache));
        let symbol = |code: Code| cx.symbol(code);
        let fields = match target {
            Some(target) => vec![("_target", target), ("_methodPtr", symbol(Code::Method(method)))],
            None => {
                let (thunk, code) = (symbol(Code::StaticDelegate(method)), symbol(Code::Method(method)));
                vec![("_target", own), ("_methodPtr", thunk), ("_methodPtrAux", code)]
            }
        };
        let data = self.delegate_data(ty, &fields).ok()?;
        cx.define_lambda(cache, data).then(|| {
            self.emit.note_delegate(ty, fields[1].1);
            Value::instance(Operand::Symbol(own), ty)
        })
    }

    /// The delegate's type, its target unless it is static, and its method.
    fn match_idiom(&mut self, cache: FieldId, position: usize) -> Option<(TypeId, Option<SymbolId>, MethodId)> {
        use Instruction::*;
        let (cx, types, context) = (self.emit.cx, self.emit.types, self.source.context);
        let [
            (_, LoadStatic(loaded)),
            (_, Dup),
            (_, Branch { condition: BranchCondition::True, target: skip }),
            (_, Pop),
            (_, load_target),
            (_, LoadFunction(method)),
            (_, NewObject(constructor)),
            (_, Dup),
            (_, StoreStatic(stored)),
            (end, _),
        ] = self.source.code.get(position..)?.first_chunk()?
        else {
            return None;
        };
        let (ty, method) = (types.field_type(cache).ok()?, types.resolve_method(context, *method).ok()?);
        let is_idiom = (loaded, skip) == (stored, end)
            && types.is_delegate(ty)
            && types.method_owner(types.resolve_method(context, *constructor).ok()?) == ty
            && !(types.is_open_method(method) || types.is_thread_static(cache) || cx.needs_initializer(cache.owner))
            && !types.has_attribute(method, "System.Runtime.InteropServices", "UnmanagedCallersOnlyAttribute")
            && types.param_count(method) == types.param_count(cx.invoke_method(ty).ok()?);
        let target = match *load_target {
            _ if !is_idiom => return None,
            ConstNull if types.is_static(method) => None,
            LoadStatic(token) if !types.is_static(method) && types.method_owner(method) == cache.owner => {
                let singleton = types.resolve_field(context, token).ok().filter(|&field| types.is_init_only(field))?;
                Some(cx.frozen_field(singleton)?.read(0, Ty::Ptr)?.as_symbol()?)
            }
            _ => return None,
        };
        // What cannot be done here is reported when the idiom's own instructions are imported.
        cx.shape(method).ok()?;
        cx.environment.prepare_address(&mut self.emit, self.source.method, method).ok()?;
        Some((ty, target, method))
    }

    fn delegate_data(&self, ty: TypeId, fields: &[(&str, SymbolId)]) -> cilc_types::Result<Data> {
        let types = self.emit.types;
        let mut pointers = vec![Pointer { offset: 0, target: self.emit.cx.symbol(DataItem::Type(ty)), addend: 0 }];
        for &(name, target) in fields {
            let offset = types.field_offset(types.find_field(types.known().delegate, name)?)?;
            pointers.push(Pointer { offset, target, addend: 0 });
        }
        // `Delegate.Method` keeps its result in the object.
        Ok(Data { storage: Storage::Root, align: 8, size: types.object_layout(ty)?.size, bytes: Vec::new(), pointers })
    }
}
