// A type that declares no GUID gets one from its name and its assembly, or from its members if it is an interface.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.InteropServices;

var module = AssemblyBuilder.DefineDynamicAssembly(new("Élan Vital.Core, Version=3.7.1.9"), AssemblyBuilderAccess.Run)
    .DefineDynamicModule("Main");
Type[] types =
[
    typeof(int), typeof(string), typeof(Uri), typeof(List<>), typeof(List<int>), typeof(List<int>.Enumerator),
    typeof(int[]), typeof(int*), typeof(List<>).GetGenericArguments()[0], typeof(IDisposable), typeof(IList<string>),
    typeof(Shapes.Outer.Inner.Größe), typeof(Shapes.Outer.IEmpty), typeof(Shapes.Declared<int>), typeof(Shapes.ISignatures<>),
    typeof(Shapes.IPointers), typeof(Shapes.IFields), typeof(Shapes.IHidden), module.DefineType("A.B").CreateType(),
];
foreach (Type type in types)
    Console.WriteLine($"{type.GUID} {type}");

Type[] framework = [typeof(IConvertible), .. typeof(decimal).GetInterfaces(), .. typeof(Dictionary<int, int>).GetInterfaces()];
foreach (Type type in framework.OrderBy(type => type.ToString(), StringComparer.Ordinal))
    Console.WriteLine($"{type.GUID} {type.Name}");

namespace Shapes
{
    class Outer
    {
        public struct Inner { public enum Größe { } }
        public interface IEmpty;
    }

    [Guid("0f1e2d3c-4b5a-6978-8796-a5b4c3d2e1f0")]
    class Declared<T>;

    interface ISignatures<T>
    {
        T Value { get; init; }
        [return: MarshalAs(UnmanagedType.Bool)]
        bool Find(in Outer.Inner key, out List<T[]> found, ref nuint count, int depth = 3);
        object[,,] Grid(TypedReference cell, nint offset);
        static abstract char First();
    }

    unsafe interface IPointers
    {
        void* Apply(int before, delegate* unmanaged[Cdecl]<byte*, void> action, long after);
        void Call(delegate* unmanaged<float> first, delegate*<short, double> second);
    }

    interface IFields
    {
        const int Limit = 3;
        static string Name = "";
        private static int hidden = 1;
        static int Hidden => hidden;
    }

    interface IHidden
    {
        void Generic<T>(T value);
        [ComVisible(false)]
        void Invisible(int value);
        [ComVisible(true)]
        void Visible(long value);
        void Print(string format, __arglist);
        protected void Protected();
    }
}
