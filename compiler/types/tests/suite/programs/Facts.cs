// Prints what CoreCLR knows about types, one fact per line, for `facts.rs` to check.
using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Reflection;
using System.Runtime.CompilerServices;

static unsafe class Facts
{
    const BindingFlags Declared = BindingFlags.DeclaredOnly | BindingFlags.Instance | BindingFlags.Public | BindingFlags.NonPublic;

    static readonly StreamWriter Output = new(Console.OpenStandardOutput());
    static readonly Dictionary<Type, int> Numbers = new();

    static void Main()
    {
        string[] libraries = ["System.Private.CoreLib", "System.Linq", "System.Collections.Immutable", "System.Text.Json", "System.Net.Http"];
        Type[] own = typeof(Facts).Assembly.GetTypes().SelectMany(Close).ToArray();
        foreach (Type type in libraries.SelectMany(name => Assembly.Load(name).GetTypes()).SelectMany(Close).Concat(own))
        {
            Print("name", type, type.ToString());
            Print(["interfaces", type, .. type.GetInterfaces()]);
            if (type.IsInterface || type == typeof(void))
                continue;
            PrintLayout(type);
            PrintSlots(type);
        }
        PrintCalls(own.Where(type => type.Namespace == "Dispatch").Concat(Dispatch.Variant.Views).ToArray());
        PrintCasts();
        Output.Flush();
    }

    static void Print(params object[] values) =>
        Output.WriteLine(string.Join('\t', values.Select(value => value is Type type ? Number(type) : value).ToArray()));

    static int Number(Type type)
    {
        if (Numbers.TryAdd(type, Numbers.Count))
            Output.WriteLine("type\t" + type.AssemblyQualifiedName);
        return Numbers[type];
    }

    static IEnumerable<Type> Close(Type type)
    {
        if (!type.IsGenericTypeDefinition)
            return [type];
        var closed = new List<Type>();
        foreach (Type argument in new[] { typeof(byte), typeof(int), typeof(string), typeof(Int128), typeof((short, object)) })
        {
            try { closed.Add(type.MakeGenericType(type.GetGenericArguments().Select(_ => argument).ToArray())); }
            catch (ArgumentException) { } // The argument violates a constraint.
        }
        return closed;
    }

    static void PrintLayout(Type type)
    {
        if (type.IsValueType)
            Print("size", type, RuntimeHelpers.SizeOf(type.TypeHandle));
        // The head of `layout.rs` says why some classes are left out.
        else if (type.Assembly != typeof(object).Assembly && type.Assembly != typeof(Facts).Assembly)
            return;
        // These read MethodTable.BaseSize, the flag for references in MethodTable.Flags, and the offset in a FieldDesc.
        uint* methodTable = (uint*)type.TypeHandle.Value;
        if (type != typeof(string) && !type.IsByRefLike && !(type.IsClass && type.IsExplicitLayout))
            Print("object", type, methodTable[1], (methodTable[0] & 0x01000000) != 0, (methodTable[0] & 0x00100000) != 0);
        foreach (FieldInfo field in type.GetFields(Declared))
            Print("field", type, field.MetadataToken, ((uint*)field.FieldHandle.Value)[3] & 0x7ffffff);
    }

    static void PrintSlots(Type type)
    {
        foreach (MethodInfo method in type.GetMethods(Declared).Where(method => method.IsVirtual))
            Print("slot", type, method.MetadataToken, method.GetBaseDefinition().DeclaringType, method.GetBaseDefinition().MetadataToken);
        foreach (InterfaceMapping map in type.GetInterfaces().Select(type.GetInterfaceMap))
        {
            foreach (var (declared, target) in map.InterfaceMethods.Zip(map.TargetMethods))
            {
                if (declared.IsVirtual && target is { IsAbstract: false })
                    Print("call", type, declared.DeclaringType, declared.MetadataToken, target.DeclaringType, target.MetadataToken);
            }
        }
    }

    // Really makes each call, since the interface map knows nothing of variance or class slots.
    static void PrintCalls(Type[] types)
    {
        foreach (Type type in types.Where(type => !type.IsAbstract && type.IsAssignableTo(typeof(Dispatch.IReceiver))))
        {
            object receiver = Activator.CreateInstance(type);
            foreach (MethodInfo declared in types.Where(type.IsAssignableTo).SelectMany(view => view.GetMethods(Declared)))
            {
                MethodInfo method = declared.IsGenericMethod ? declared.MakeGenericMethod(typeof(long)) : declared;
                if (!method.IsVirtual || method.IsPrivate)
                    continue;
                method.Invoke(receiver, new object[method.GetParameters().Length]);
                Print("ran", type, declared.DeclaringType, declared.MetadataToken, Dispatch.Trace.Last.MetadataToken);
            }
        }
    }

    static void PrintCasts()
    {
        Type[] plain =
        [
            typeof(object), typeof(string), typeof(int), typeof(uint), typeof(long), typeof(nint), typeof(nuint), typeof(byte),
            typeof(bool), typeof(char), typeof(ushort), typeof(float), typeof(DayOfWeek), typeof(Guid), typeof(Enum),
            typeof(ValueType), typeof(Array), typeof(IComparable), typeof(System.Collections.IList), typeof(Delegate),
            typeof(int[]), typeof(uint[]), typeof(string[]), typeof(Action<object>), typeof(Action<string>),
        ];
        Type[] generics = [typeof(IEnumerable<>), typeof(IList<>), typeof(IReadOnlyList<>), typeof(List<>), typeof(IComparable<>), typeof(Func<>)];
        Type[] types = plain
            .SelectMany(type => generics.Select(generic => generic.MakeGenericType(type))
                .Concat([type, type.MakeArrayType(), type.MakeArrayType(1), type.MakeArrayType(2)]))
            .Concat([typeof(int*[]), typeof(uint*[]), typeof(void*[]), typeof(long*[])])
            .ToArray();
        foreach (Type from in types)
        {
            if (from.IsArray)
                Print(["interfaces", from, .. from.GetInterfaces()]);
            foreach (Type to in types)
                Print("cast", from, to, from.IsAssignableTo(to));
        }
    }
}
