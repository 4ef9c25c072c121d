//! What goes wrong when a library changes under the program that was compiled against it.

use std::fs;

use cilc_metadata::decode;
use cilc_test_support::Project;
use cilc_types::{Dispatch, MethodId, Result, TokenTarget, TypeSystem};

const LIBRARY_BEFORE: &str = "
    public class Api { public static int Field; public static void Method(int a, string b) { } public void Moved() { } }
    public class Removed;
    public class Parent;
    public struct Inner;
    public interface ITop { void Run() { } }
    public interface ILeft : ITop;
    public interface IRight : ITop;
    public interface IAbstract : ITop;";

const LIBRARY_AFTER: &str = "
    public class Api : ApiBase { public static long Field; public static void Method(int a) { } }
    public class ApiBase { public void Moved() { } }
    public class Parent : Child;
    public struct Inner { public Outer Outer; }
    public interface ITop { void Run() { } }
    public interface ILeft : ITop { void ITop.Run() { } }
    public interface IRight : ITop { void ITop.Run() { } }
    public interface IAbstract : ITop { abstract void ITop.Run(); }";

/// What the changed library is compiled against, as the real program would make the cycles visible.
const PROGRAM_STAND_IN: &str = "public class Child; public struct Outer;";

const PROGRAM: &str = r#"
    using System;
    public class Child : Parent;
    public struct Outer { public Inner Inner; }
    class Diamond : ILeft, IRight;
    class Unimplemented : IAbstract;
    class Holder { Gone.Thing reference; int number; }
    static class Uses
    {
        static void MissingMethod() => Api.Method(1, null);
        static int MissingField() => Api.Field;
        static Type MissingType() => typeof(Removed);
        static Type MissingAssembly() => typeof(Gone.Thing);
        static void Moved(Api api) => api.Moved();

        static void Main()
        {
            foreach (Action use in new Action[] { MissingMethod, () => MissingField(), () => MissingType(), () => MissingAssembly() })
                try { use(); } catch (Exception e) { Console.WriteLine($"{e.GetType()}: {e.Message.Trim()}"); }
        }
    }"#;

fn first_reference(types: &TypeSystem, method: MethodId) -> Result<TokenTarget> {
    let instructions = decode(types.body(method)?.unwrap().code).unwrap();
    types.resolve_token(
        types.context(method),
        instructions.iter().find_map(|(_, instruction)| instruction.token()).unwrap(),
    )
}

#[test]
fn a_changed_library_gives_the_runtimes_errors() {
    let project = Project::default();
    project.compile("Gone", &["namespace Gone; public class Thing;"], &[]);
    project.compile("Library", &[LIBRARY_BEFORE], &[]);
    project.compile("Program", &[PROGRAM], &["Library", "Gone"]);
    fs::rename(project.path("Program.dll"), project.path("Program.saved")).unwrap();
    project.compile("Program", &[PROGRAM_STAND_IN], &[]);
    project.compile("Library", &[LIBRARY_AFTER], &["Program"]);
    fs::rename(project.path("Program.saved"), project.path("Program.dll")).unwrap();
    fs::remove_file(project.path("Gone.dll")).unwrap();

    let types = project.types();
    let program = types.load_assembly("Program").unwrap();
    let find = |name| types.find_type(program, name);
    let used_by = |name| first_reference(&types, types.methods_named(find("Uses").unwrap(), name).next().unwrap());

    let errors =
        ["MissingMethod", "MissingField", "MissingType", "MissingAssembly"].map(|name| used_by(name).unwrap_err());
    let errors = errors.map(|error| format!("{}: {error}\n", error.exception_type()));
    assert_eq!(errors.concat(), project.run("Program"));

    let Ok(TokenTarget::Method(moved)) = used_by("Moved") else { panic!("a method of a base type is found") };
    assert_eq!(types.method_display(moved), "ApiBase.Moved()");
    assert_eq!(types.object_layout(find("Holder").unwrap()).unwrap().references, [8]);

    assert!(find("Child").unwrap_err().to_string().ends_with("because it inherits from itself."));
    assert!(types.layout(find("Outer").unwrap()).unwrap_err().to_string().ends_with("because it contains itself."));

    let top = types.parse_type_name(program, "ITop, Library").unwrap();
    let dispatch = |name| types.resolve_virtual(find(name).unwrap(), types.find_method(top, "Run", 0).unwrap());
    assert_eq!(dispatch("Diamond"), Ok(Dispatch::Ambiguous));
    assert_eq!(dispatch("Unimplemented"), Ok(Dispatch::Abstract));
    assert_eq!(dispatch("Holder"), Ok(Dispatch::NotFound));
}
