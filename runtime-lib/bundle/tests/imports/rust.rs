//! The runtime's Rust functions, laid out by the rules of `repr(C)`.

use std::path::{Path, PathBuf};

use syn::{Attribute, Expr, FnArg, GenericArgument, Ident, Item, Lit, PathArguments, ReturnType, Signature, Type};

use crate::Shape;

/// The items at the top of each file.
pub struct Sources(Vec<(PathBuf, Item)>);

impl Sources {
    pub fn read() -> Sources {
        let root = glob::Pattern::escape(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."));
        let crates = ["runtime-lib/core", "runtime-lib/dynamic", "compiler/abi"];
        let paths = crates.into_iter().flat_map(|name| glob::glob(&format!("{root}/{name}/src/**/*.rs")).unwrap());
        let items = |path: PathBuf| {
            let file = syn::parse_file(&std::fs::read_to_string(&path).unwrap()).unwrap();
            file.items.into_iter().map(move |item| (path.clone(), item))
        };
        Sources(paths.map(Result::unwrap).flat_map(items).collect())
    }

    /// The result, and then each parameter.
    pub fn signature(&self, symbol: &str) -> Option<Vec<Shape>> {
        let defines = |(_, signature): &(&PathBuf, Signature)| signature.ident == symbol;
        let (file, signature) = self.0.iter().filter_map(|(file, item)| Some((file, function(item)?))).find(defines)?;
        let result = match &signature.output {
            ReturnType::Type(_, ty) => self.shape_of(file, ty),
            ReturnType::Default => Shape::Fields(Vec::new()),
        };
        let param =
            |param: &FnArg| if let FnArg::Typed(it) = param { self.shape_of(file, &it.ty) } else { Shape::Opaque };
        Some([result].into_iter().chain(signature.inputs.iter().map(param)).collect())
    }

    fn shape_of(&self, file: &Path, ty: &Type) -> Shape {
        let pointer = |target: &Type| Shape::Pointer(Box::new(self.shape_of(file, target)));
        let last = match ty {
            Type::Never(_) => return Shape::Fields(Vec::new()),
            Type::BareFn(_) => return Shape::scalar(8),
            Type::Ptr(it) => return pointer(&it.elem),
            Type::Reference(it) => return pointer(&it.elem),
            Type::Array(array) if let Some(length) = number(&array.len) => {
                return self.lay_out(file, (0..length).map(|index| (index.to_string(), &*array.elem)));
            }
            Type::Path(it) => it.path.segments.last().unwrap(),
            _ => return Shape::Opaque,
        };
        let argument = match &last.arguments {
            PathArguments::AngleBracketed(it) if let Some(GenericArgument::Type(ty)) = it.args.last() => Some(ty),
            _ => None,
        };
        match (last.ident.to_string().as_str(), argument) {
            (name, None) if let Some(size) = primitive_size(name) => Shape::scalar(size),
            ("Out" | "Box", Some(target)) => pointer(target),
            ("Option" | "MaybeUninit", Some(inner)) => self.shape_of(file, inner),
            _ => self.shape_of_item(file, &last.ident),
        }
    }

    /// Of several types with one name, the one whose file is nearest is meant.
    fn shape_of_item(&self, user: &Path, name: &Ident) -> Shape {
        let has_layout = |(_, item): &&(PathBuf, Item)| match item {
            Item::Struct(it) => it.ident == *name && representation(&it.attrs).is_some(),
            Item::Enum(it) => it.ident == *name && representation(&it.attrs).is_some(),
            Item::Type(it) => it.ident == *name,
            _ => false,
        };
        let nearness = |(file, item): &&(PathBuf, Item)| {
            let shared = file.components().zip(user.components()).take_while(|(a, b)| a == b).count();
            (matches!(item, Item::Enum(_)), shared)
        };
        match self.0.iter().filter(has_layout).max_by_key(nearness) {
            Some((file, Item::Type(alias))) => self.shape_of(file, &alias.ty),
            Some((_, Item::Enum(it))) => {
                representation(&it.attrs).and_then(|name| primitive_size(&name)).map_or(Shape::Opaque, Shape::scalar)
            }
            Some((file, Item::Struct(it))) => {
                let name = |field: &syn::Field| field.ident.as_ref().map(Ident::to_string).unwrap_or_default();
                self.lay_out(file, it.fields.iter().map(|field| (name(field), &field.ty)))
            }
            _ => Shape::Opaque,
        }
    }

    fn lay_out<'a>(&self, file: &Path, members: impl Iterator<Item = (String, &'a Type)>) -> Shape {
        let (mut fields, mut end) = (Vec::new(), 0u32);
        for (name, ty) in members {
            // What a member points to is not followed, since that may be the struct itself.
            let shape = if matches!(ty, Type::Ptr(_) | Type::Reference(_)) {
                Shape::scalar(8)
            } else {
                self.shape_of(file, ty)
            };
            let Some(own) = shape.fields_at(&name, 0) else { return Shape::Opaque };
            let align = own.iter().map(|field| field.size).max().unwrap_or(1);
            let start = end.next_multiple_of(align);
            end = start + own.last().map_or(0, |field| field.offset + field.size).next_multiple_of(align);
            fields.extend(shape.fields_at(&name, start).into_iter().flatten());
        }
        Shape::Fields(fields)
    }
}

/// A macro may define a function too, if its input starts with the signature.
fn function(item: &Item) -> Option<Signature> {
    let leading_signature = |input: syn::parse::ParseStream| {
        input.call(Attribute::parse_outer)?;
        let signature = input.parse()?;
        input.parse::<syn::Token![=]>().and(input.parse::<Ident>()).and(Ok(signature))
    };
    match item {
        Item::Fn(function) => Some(function.sig.clone()),
        Item::Macro(call) => call.mac.parse_body_with(leading_signature).ok(),
        _ => None,
    }
}

fn representation(attributes: &[Attribute]) -> Option<String> {
    let repr = attributes.iter().find(|attribute| attribute.path().is_ident("repr"))?;
    repr.parse_args::<Ident>().ok().map(|name| name.to_string())
}

fn number(expression: &Expr) -> Option<u32> {
    if let Expr::Lit(syn::ExprLit { lit: Lit::Int(number), .. }) = expression {
        number.base10_parse().ok()
    } else {
        None
    }
}

fn primitive_size(name: &str) -> Option<u32> {
    match name {
        "bool" | "u8" | "i8" | "c_char" => Some(1),
        "u16" | "i16" => Some(2),
        "u32" | "i32" | "c_int" => Some(4),
        "u64" | "i64" | "usize" | "isize" => Some(8),
        _ => None,
    }
}
