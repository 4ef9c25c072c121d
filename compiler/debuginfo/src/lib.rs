//! Joins portable PDBs with the type system: where each method's source is, and what its variables are.
//!
//! [`describe`] gives the backend what it needs for DWARF. Listings read the same [`Symbols`] directly.

mod types;

use cilc_ir::debug::{DebugInfo, FunctionSource, NamedVariable, Scope, SourcePoint};
use cilc_ir::{IlOffset, SymbolId, Variable};
use cilc_metadata::{DocumentRow, Metadata, MethodDefRow, SequencePoint};
use cilc_types::{AssemblyId, MethodId, TypeSystem};

use self::types::TypeTable;

/// Finds the PDBs. It is asked once per method, so it should remember its answers.
pub trait Symbols {
    fn pdb(&self, types: &TypeSystem, assembly: AssemblyId) -> Option<&'static Metadata>;
}

/// One method's part of a PDB. A damaged part reads as absent: debug information never stops a build.
pub struct MethodSymbols {
    pub pdb: &'static Metadata,
    row: MethodDefRow,
    pub points: Vec<SequencePoint>,
}

impl MethodSymbols {
    pub fn find(types: &TypeSystem, symbols: &dyn Symbols, method: MethodId) -> Option<MethodSymbols> {
        let definition = types.method_definition(method)?;
        let pdb = symbols.pdb(types, definition.assembly)?;
        Some(MethodSymbols { pdb, row: definition.row, points: pdb.sequence_points(definition.row).ok()? })
    }

    pub fn local_name(&self, number: u16) -> Option<&'static str> {
        self.pdb.local_variables(self.row).find(|local| local.index == number).map(|local| local.name)
    }
}

/// The name of each argument by its number, with `this` first if there is one.
pub fn argument_names(types: &TypeSystem, method: MethodId) -> Vec<&'static str> {
    let this = (!types.is_static(method)).then_some("this");
    let declared = types.parameter_rows(method).unwrap_or_default().into_iter().skip(1);
    this.into_iter().chain(declared.map(|parameter| parameter.name)).collect()
}

/// Describes those of the functions that have source. Variables are only worth describing in unoptimised code.
pub fn describe(
    types: &TypeSystem,
    symbols: &dyn Symbols,
    functions: impl Iterator<Item = (SymbolId, MethodId)>,
    with_variables: bool,
) -> DebugInfo {
    let (mut info, mut table) = (DebugInfo::default(), TypeTable::new(types));
    for (symbol, method) in functions {
        let Some(found) = MethodSymbols::find(types, symbols, method) else { continue };
        let Some(mut source) = source_of(types, method, &found) else { continue };
        if with_variables {
            add_variables(&mut source.scopes, types, method, &found, &mut table);
        }
        info.functions[symbol] = Some(Box::new(source));
    }
    info.types = table.finish();
    info
}

/// Hidden code counts as part of the statement before it, as it does in `dotnet`'s stack traces.
fn source_of(types: &TypeSystem, method: MethodId, found: &MethodSymbols) -> Option<FunctionSource> {
    let mut documents: Vec<DocumentRow> = Vec::new();
    let mut points = Vec::new();
    for point in found.points.iter().filter(|point| !point.is_hidden()) {
        let file = documents.iter().position(|&known| known == point.document).unwrap_or_else(|| {
            documents.push(point.document);
            documents.len() - 1
        });
        points.push(SourcePoint { at: IlOffset(point.offset), file, line: point.line, column: point.column });
    }
    let files = documents.into_iter().map(|row| found.pdb.document_name(row).ok()).collect::<Option<_>>()?;
    let name = format!("{}.{}", types.type_display(types.method_owner(method)), types.method_name(method));
    let whole = Scope { range: IlOffset(0)..IlOffset(u32::MAX), variables: Vec::new() };
    (!points.is_empty()).then(|| FunctionSource { name, files, points, scopes: vec![whole] })
}

fn add_variables(
    scopes: &mut Vec<Scope>,
    types: &TypeSystem,
    method: MethodId,
    found: &MethodSymbols,
    table: &mut TypeTable,
) -> Option<()> {
    let signature = types.signature(method).ok()?;
    let this = signature.has_this.then(|| types.this_type(method));
    let arguments = this.into_iter().chain(signature.params.iter().copied()).zip(argument_names(types, method));
    for (number, (ty, name)) in (0..).zip(arguments) {
        let name = if name.is_empty() { format!("arg{number}") } else { name.to_owned() };
        scopes[0].variables.push(NamedVariable { variable: Variable::Argument(number), name, ty: table.value(ty) });
    }

    let body = types.body(method).ok()??;
    let locals = types.locals(types.context(method), &body).ok()?;
    for (range, declared) in found.pdb.local_scopes(found.row) {
        let variables = declared.into_iter().filter_map(|local| {
            let ty = table.value(locals.get(usize::from(local.index))?.ty);
            Some(NamedVariable { variable: Variable::Local(local.index), name: local.name.to_owned(), ty })
        });
        if range.start == 0 && range.end as usize >= body.code.len() {
            scopes[0].variables.extend(variables);
        } else {
            scopes.push(Scope { range: IlOffset(range.start)..IlOffset(range.end), variables: variables.collect() });
        }
    }
    Some(())
}
