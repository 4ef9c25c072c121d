// Prints the classes that CoreCLR picks for type arguments, and what its unsafe accessors throw.
using System;
using System.Collections.Generic;
using System.Reflection;
using System.Runtime.CompilerServices;

class Comparable : IComparable<Comparable>, IEquatable<Comparable>
{
    public int CompareTo(Comparable other) => 0;
    public bool Equals(Comparable other) => true;
}
class Derived : Comparable;

class Hidden<T>
{
    T value;
    static int count;
    Hidden(T value) { }
    void Put(T item) { }
    void Put(int item) { }
    static U Convert<U>(T item) => default;
}

static class Access<T>
{
    [UnsafeAccessor(UnsafeAccessorKind.Constructor)] public static extern Hidden<T> Create(T value);
    [UnsafeAccessor(UnsafeAccessorKind.Field, Name = "value")] public static extern ref T Value(Hidden<T> target);
    [UnsafeAccessor(UnsafeAccessorKind.StaticField)] public static extern ref int count([UnsafeAccessorType("Hidden`1[[!0]]")] object target);
    [UnsafeAccessor(UnsafeAccessorKind.Method)] public static extern void Put(Hidden<T> target, T item);
    [UnsafeAccessor(UnsafeAccessorKind.StaticMethod)] public static extern U Convert<U>(Hidden<T> target, T item);
}

static class Broken
{
    [UnsafeAccessor(UnsafeAccessorKind.Field)] public static extern ref int NoField(Comparable target);
    [UnsafeAccessor(UnsafeAccessorKind.Method)] public static extern void NoMethod(Comparable target);
    [UnsafeAccessor(UnsafeAccessorKind.Method, Name = "CompareTo")] public static extern int Inherited(Derived target, Comparable other);
    [UnsafeAccessor(UnsafeAccessorKind.Constructor)] public static extern Comparable NoConstructor(int value);
    [UnsafeAccessor(UnsafeAccessorKind.Field, Name = "_a")] public static extern int NotByReference(ref Guid target);
    [UnsafeAccessor(UnsafeAccessorKind.Field, Name = "_a")] public static extern ref int StructByValue(Guid target);
}

static class Choices
{
    static void Main()
    {
        Type[] types =
        [
            typeof(int), typeof(string), typeof(object), typeof(DayOfWeek), typeof(int?), typeof(DayOfWeek?), typeof(int[]),
            typeof(KeyValuePair<int, int>), typeof(Comparable), typeof(Derived), typeof(IComparable<object>),
        ];
        foreach (Type type in types)
        {
            Type[] chosen =
            [
                Default("EqualityComparer`1", type), Default("Comparer`1", type),
                Default("ArraySortHelper`1", type), Default("ArraySortHelper`2", type, typeof(byte)),
            ];
            Console.WriteLine($"choice\t{type.AssemblyQualifiedName}\t{string.Join(' ', (object[])chosen)}");
        }
        foreach (MethodInfo method in typeof(Broken).GetMethods(BindingFlags.Public | BindingFlags.Static))
        {
            try { method.Invoke(null, BindingFlags.DoNotWrapExceptions, null, new object[method.GetParameters().Length], null); }
            catch (Exception e) { Console.WriteLine($"broken\t{method.Name}\t{e.GetType()}: {e.Message}"); }
        }
    }

    static Type Default(string name, params Type[] args) =>
        Type.GetType("System.Collections.Generic." + name).MakeGenericType(args).GetProperty("Default").GetValue(null).GetType();
}
