//! Each function that the runtime's C# imports from its Rust must have the same signature on both sides, down to the
//! fields of the structs that it passes. The C# side is read from the compiled assembly, and the Rust side from source.

mod csharp;
mod rust;

/// What the C calling convention sees of a type.
#[derive(Clone, Debug)]
enum Shape {
    /// Nothing is known of it, so it may only be pointed to.
    Opaque,
    /// The scalars of a value. `void` has none.
    Fields(Vec<Field>),
    Pointer(Box<Shape>),
}

#[derive(Clone, Debug)]
struct Field {
    /// The path to it, in lower case and without underscores.
    name: String,
    offset: u32,
    size: u32,
}

struct Import {
    symbol: String,
    /// The result, and then each parameter.
    shapes: Vec<Shape>,
}

impl Shape {
    fn scalar(size: u32) -> Shape {
        Shape::Fields(vec![Field { name: String::new(), offset: 0, size }])
    }

    /// Its scalars, when it is a member of a struct.
    fn fields_at(&self, member: &str, offset: u32) -> Option<Vec<Field>> {
        let member = member.replace('_', "").to_lowercase();
        let moved = |field: &Field| Field {
            name: format!("{member}.{}", field.name),
            offset: offset + field.offset,
            size: field.size,
        };
        match self {
            Shape::Opaque => None,
            Shape::Fields(fields) => Some(fields.iter().map(moved).collect()),
            Shape::Pointer(_) => Shape::scalar(8).fields_at(&member, offset),
        }
    }

    /// This is Rust's side, and `other` is C#'s.
    fn agrees_with(&self, other: &Shape) -> bool {
        let (Shape::Pointer(target), Shape::Pointer(other)) = (self, other) else {
            return self.fields_at("", 0).zip(other.fields_at("", 0)).is_some_and(|(a, b)| are_alike(&a, &b));
        };
        match target.fields_at("", 0).zip(other.fields_at("", 0)) {
            // C# may keep more of its own behind the fields that Rust fills in.
            Some((a, b)) if a.len() <= b.len() => are_alike(&a, &b[..a.len()]),
            // It passes an array as the address of the first element.
            Some((a, b)) => b.len() == 1 && a.iter().all(|field| field.size == b[0].size),
            None => true,
        }
    }
}

fn are_alike(a: &[Field], b: &[Field]) -> bool {
    let places = |fields: &[Field]| fields.iter().map(|field| (field.offset, field.size)).collect::<Vec<_>>();
    let has_moved = |field: &Field| b.iter().any(|other| other.name == field.name && other.offset != field.offset);
    places(a) == places(b) && !a.iter().any(has_moved)
}

#[test]
fn every_import_matches_its_definition() {
    let (sources, imports) = (rust::Sources::read(), csharp::imports());
    assert!(imports.len() > 100, "only {} imports were found", imports.len());
    let problem = |Import { symbol, shapes }: &Import| {
        let Some(defined) = sources.signature(symbol) else { return Some(format!("{symbol} is not defined")) };
        if defined.len() != shapes.len() {
            return Some(format!("{symbol} has {} parameters in Rust", defined.len() - 1));
        }
        let (index, (rust, csharp)) = defined.iter().zip(shapes).enumerate().find(|(_, (a, b))| !a.agrees_with(b))?;
        Some(format!("{symbol} differs at position {index}, the result being 0:\n  Rust {rust:?}\n  C# {csharp:?}"))
    };
    let problems: Vec<_> = imports.iter().filter_map(problem).collect();
    assert!(problems.is_empty(), "{}", problems.join("\n"));
}

#[test]
fn swapped_or_resized_fields_do_not_agree() {
    let pair = |first, second, size| {
        let fields = [Shape::scalar(4).fields_at(first, 0), Shape::scalar(size).fields_at(second, 4)];
        Shape::Pointer(Box::new(Shape::Fields(fields.into_iter().flatten().flatten().collect())))
    };
    assert!(pair("max_stack", "flags", 4).agrees_with(&pair("MaxStack", "Flags", 4)));
    assert!(!pair("max_stack", "flags", 4).agrees_with(&pair("Flags", "MaxStack", 4)));
    assert!(!pair("max_stack", "flags", 4).agrees_with(&pair("MaxStack", "Flags", 2)));
}
