// Writes the cases of the SIMD test: a call of every method that the installed core library declares in a family.
// Arguments: the family (x86 or portable), and `all` to give every width of vector every type of lane.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Numerics;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Runtime.Intrinsics;
using System.Runtime.Intrinsics.X86;

static class Generator
{
    const BindingFlags Declared = BindingFlags.Public | BindingFlags.Static | BindingFlags.DeclaredOnly;

    static readonly Type[] Lanes =
    [
        typeof(byte), typeof(float), typeof(short), typeof(ulong), typeof(int), typeof(sbyte),
        typeof(double), typeof(ushort), typeof(long), typeof(uint), typeof(nint), typeof(nuint),
    ];
    static readonly Type[] Vectors = [typeof(Vector128<>), typeof(Vector256<>), typeof(Vector512<>), typeof(Vector<>)];
    static readonly Type[] VectorClasses = [typeof(Vector128), typeof(Vector256), typeof(Vector512), typeof(Vector)];
    static readonly Type[] Geometry = [typeof(Vector2), typeof(Vector3), typeof(Vector4)];

    static readonly Dictionary<string, string> Operators = new()
    {
        ["Addition"] = "+", ["Subtraction"] = "-", ["Multiply"] = "*", ["Division"] = "/", ["BitwiseAnd"] = "&",
        ["BitwiseOr"] = "|", ["ExclusiveOr"] = "^", ["Equality"] = "==", ["Inequality"] = "!=", ["LeftShift"] = "<<",
        ["RightShift"] = ">>", ["UnsignedRightShift"] = ">>>", ["OnesComplement"] = "~", ["UnaryNegation"] = "-",
        ["UnaryPlus"] = "+",
    };

    static readonly List<string> Runs = [];

    static void Main(string[] args)
    {
        Console.WriteLine("#pragma warning disable\nusing static Runner;\nstatic unsafe class Cases {");
        if (args[0] == "x86") AddInstructionSets();
        else AddPortable(everyLane: args.Contains("all"));
        var groups = Runs.Chunk(100).Select((runs, number) => (runs, name: $"Group{number}")).ToList();
        groups.ForEach(group => Console.WriteLine($"static void {group.name}() {{\n{string.Join("\n", group.runs)}\n}}"));
        Console.WriteLine($"static void Main() {{ {string.Concat(groups.Select(group => group.name + "(); "))}}}\n}}");
    }

    static void AddInstructionSets()
    {
        foreach (var set in typeof(Sse).Assembly.GetExportedTypes().Where(type => type.Namespace == typeof(Sse).Namespace))
        {
            if (set.GetProperty("IsSupported", Declared)?.GetValue(null) is not true) continue;
            // What CpuId gives depends on the core that runs it.
            foreach (var method in set.GetMethods(Declared).Where(method => method.Name != nameof(X86Base.CpuId)))
            {
                var guard = $"if ({Spell(set)}.IsSupported) ";
                Add(method, guard, constant: false);
                if (method.GetParameters().Any(IsImmediate)) Add(method, guard, constant: true);
            }
        }
    }

    static void AddPortable(bool everyLane)
    {
        var turn = 0;
        IEnumerable<Type> LanesFor(int width) => everyLane ? Lanes
            : width == 0 ? Lanes.Take(10) : [Lanes[turn++ % Lanes.Length]];

        for (var width = 0; width < Vectors.Length; width++)
        {
            foreach (var method in VectorClasses[width].GetMethods(Declared))
            {
                if (!method.IsGenericMethod) Add(method);
                else if (method.GetGenericArguments().Length == 1)
                    foreach (var lane in LanesFor(width)) Add(method.MakeGenericMethod(lane));
            }
            foreach (var method in Vectors[width].GetMethods(Declared))
                foreach (var lane in LanesFor(width))
                    Add((MethodInfo)Vectors[width].MakeGenericType(lane).GetMemberWithSameMetadataDefinitionAs(method));
        }
        foreach (var method in Geometry.SelectMany(type => type.GetMethods(Declared))) Add(method);
    }

    static void Add(MethodInfo method, string guard = "", bool constant = false)
    {
        var parameters = method.GetParameters();
        var arguments = parameters.Select(parameter => Argument(method, parameter, constant)).ToList();
        if (arguments.Contains(null) || Statement(method, Call(method, arguments)) is not { } statement)
        {
            // Arrays and spans are left to the programs that use vectors, but no instruction may go untested.
            if (guard != "") throw new NotSupportedException($"Cannot call {method}");
            return;
        }
        var lane = method.IsGenericMethod ? $"<{method.GetGenericArguments()[0].Name}>" : "";
        var types = string.Join(", ", parameters.Select(parameter => Abbreviate(parameter.ParameterType)));
        var name = $"{Abbreviate(method.DeclaringType)}::{method.Name}{lane}({types}){(constant ? " constant" : "")}";
        Console.WriteLine($"static void Case{Runs.Count}() {{ {statement} }}");
        Runs.Add($"{guard}Run(\"{name}\", &Case{Runs.Count});");
    }

    static string Call(MethodInfo method, List<string> arguments)
    {
        var (owner, name) = (Spell(method.DeclaringType), method.Name);
        if (name.StartsWith("get_")) return $"{owner}.{name[4..]}";
        if (name == "op_Explicit") return $"({Spell(method.ReturnType)}){arguments[0]}";
        if (name.StartsWith("op_")) return string.Join(Operators[name[3..]], arguments.Count == 1 ? ["", .. arguments] : arguments);
        var lane = method.IsGenericMethod ? $"<{Spell(method.GetGenericArguments()[0])}>" : "";
        return $"{owner}.{name}{lane}({string.Join(", ", arguments)})";
    }

    static string Statement(MethodInfo method, string call)
    {
        var result = method.ReturnType;
        if (result == typeof(void)) return $"{call};";
        if (result.IsAssignableTo(typeof(ITuple)))
        {
            var item = result.GenericTypeArguments[0];
            return $"var (a, b) = {call}; Record(a, {Describe(item)}); Record(b, {Describe(item)});";
        }
        if (LaneOf(result) is not { } lane) return null;
        // Only the first lane of these is sure to be defined.
        var isPartial = method.Name.EndsWith("Unsafe") && !method.Name.StartsWith("Load");
        return $"Record({(isPartial ? $"First<{Spell(result)}, {Spell(lane)}>({call})" : call)}, {Describe(result)});";
    }

    static bool IsImmediate(ParameterInfo parameter) =>
        parameter.IsDefined(typeof(System.Diagnostics.CodeAnalysis.ConstantExpectedAttribute));

    static string Argument(MethodInfo method, ParameterInfo parameter, bool constant)
    {
        var (type, name) = (parameter.ParameterType, method.Name);
        if (IsImmediate(parameter))
        {
            var (variable, example) = parameter.Name == "scale" ? ("Round % 9", 1 << Runs.Count % 4)
                // Given a way of rounding that is not a constant, the JIT's code can crash.
                : type == typeof(FloatRoundingMode) ? ($"{8 + Runs.Count % 4}", 8 + Runs.Count % 4)
                // Given a constant mode that is always true or false, the JIT forgets CompareScalar's upper lanes.
                : type.IsEnum ? ("Round % 40", Runs.Count % (int)FloatComparisonMode.OrderedFalseNonSignaling)
                : ("Round", Runs.Count * 37 % (name.StartsWith("Shift") || name == "AlignRight" ? 20 : 256));
            return $"({Spell(type)})({(constant ? example : variable)})";
        }
        if (type == typeof(void*)) return "Memory<byte>(Lane.Int8)";
        if (type.HasElementType)
        {
            var element = type.GetElementType();
            if (type.IsArray || !element.IsPrimitive) return null;
            return $"{(type.IsPointer ? "" : "ref *")}Memory<{Spell(element)}>({Describe(element)})";
        }
        if (LaneOf(type) is not { } lane) return null;
        var any = $"<{Spell(type)}>({Describe(type)}";
        return parameter.Name switch
        {
            "elementOffset" => "(nuint)(Round % 4)",
            "index" when name.StartsWith("Gather") => $"Between{any}, -8, 8)",
            "index" when type == typeof(int) => "(Round % 70 - 1)",
            // What these give out of range is up to the platform.
            "indices" when name == "ShuffleNative" => $"Between{any}, 0, {Spell(type)}.Count)",
            _ when name.StartsWith("ConvertTo") && name.EndsWith("Native") && name != "ConvertToInt32Native" =>
                $"Between{any}, 0, int.MaxValue)",
            _ => $"Any{any})",
        };
    }

    static Type LaneOf(Type type) =>
        type.IsPrimitive ? type
        : Geometry.Contains(type) || type == typeof(Quaternion) || type == typeof(Plane) || type == typeof(Matrix4x4) ? typeof(float)
        : type.IsGenericType && (Vectors.Contains(type.GetGenericTypeDefinition()) || type.Name == typeof(Vector64<>).Name)
            ? type.GenericTypeArguments[0]
        : null;

    static string Describe(Type type) => LaneOf(type) switch
    {
        var lane when lane == typeof(float) || lane == typeof(double) => $"Lane.{lane.Name}",
        var lane => $"Lane.Int{RuntimeHelpers.SizeOf(lane.TypeHandle) * 8}",
    };

    static string Spell(Type type) => $"{type.Namespace}.{Abbreviate(type, Spell)}";

    static string Abbreviate(Type type) => Abbreviate(type, Abbreviate);

    static string Abbreviate(Type type, Func<Type, string> spellArgument) =>
        type.IsNested ? $"{type.DeclaringType.Name}.{type.Name}"
        : type.IsGenericType ? $"{type.Name.Split('`')[0]}<{spellArgument(type.GenericTypeArguments[0])}>"
        : type.Name;
}
