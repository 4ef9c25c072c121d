// AssemblyBuilder: types of every kind, defined in any order, that extend compiled ones and are reflected on.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.InteropServices;
using System.Threading;
using static System.Reflection.Emit.OpCodes;

public abstract class Shape
{
    public abstract double Area();
}

sealed class Square : Shape
{
    public override double Area() => 4;
}

class Hidden : Attribute;

public interface IGreeter { string Greet<T>(T guest); }

public class Greeter : DispatchProxy
{
    protected override object Invoke(MethodInfo method, object[] arguments) => $"{method} {arguments[0]}";
}

static class Program
{
    const MethodAttributes Static = MethodAttributes.Public | MethodAttributes.Static;
    const MethodAttributes Virtual = MethodAttributes.Public | MethodAttributes.Virtual;
    static readonly AssemblyBuilder Built = AssemblyBuilder.DefineDynamicAssembly(new AssemblyName("Built, Version=1.2.3.4"), AssemblyBuilderAccess.Run);
    static readonly ModuleBuilder Module = Built.DefineDynamicModule("Built");

    static MethodBuilder With(this MethodBuilder method, Action<ILGenerator> write)
    {
        write(method.GetILGenerator());
        method.GetILGenerator().Emit(Ret);
        return method;
    }

    static CustomAttributeBuilder Attribute<T>(params object[] arguments) =>
        new(typeof(T).GetConstructor([.. arguments.Select(argument => argument.GetType())]), arguments);

    static void Interleaved()
    {
        TypeBuilder circle = Module.DefineType("Shapes.Circle", TypeAttributes.Public, typeof(Shape));
        TypeBuilder constants = circle.DefineNestedType("Constants", TypeAttributes.NestedPublic);
        FieldBuilder radius = circle.DefineField("Radius", typeof(double), FieldAttributes.Public);
        MethodBuilder pi = constants.DefineMethod("Pi", Static, typeof(double), []).With(il => il.Emit(Ldc_R8, 3.0));
        constants.DefineField("Owner", circle, FieldAttributes.Public);
        circle.DefineField("Table", constants, FieldAttributes.Private);
        MethodBuilder area = circle.DefineMethod("Area", Virtual, typeof(double), []).With(il => { il.Emit(Ldarg_0); il.Emit(Ldfld, radius); il.Emit(Call, pi); il.Emit(Mul); });
        circle.DefineProperty("Size", PropertyAttributes.None, typeof(double), []).SetGetMethod(area);
        circle.DefineEvent("Grown", EventAttributes.None, typeof(Action)).SetAddOnMethod(circle.DefineMethod("Add", MethodAttributes.Public, null, [typeof(Action)]).With(_ => { }));
        Type nested = constants.CreateType(), type = circle.CreateType();
        var shape = (Shape)Activator.CreateInstance(type);
        type.GetField("Radius").SetValue(shape, 5.0);
        Console.WriteLine($"{new[] { new Square(), shape }.Sum(each => each.Area())} {type.GetProperty("Size").GetValue(shape)} {nested} {type.GetEvents()[0]}");
        Console.WriteLine(string.Join(", ", type.GetMembers((BindingFlags)~0 & ~BindingFlags.FlattenHierarchy).Select(member => member.Name).Order()));
    }

    static void Generics()
    {
        TypeBuilder box = Module.DefineType("Box`1", TypeAttributes.Public);
        GenericTypeParameterBuilder item = box.DefineGenericParameters("T")[0];
        item.SetInterfaceConstraints(typeof(IComparable));
        MethodBuilder wrap = box.DefineMethod("Wrap", Static);
        Type other = wrap.DefineGenericParameters("U")[0], pair = typeof(KeyValuePair<,>).MakeGenericType(item, other);
        wrap.SetSignature(pair, null, null, [item, other], null, null);
        wrap.With(il => { il.Emit(Ldarg_0); il.Emit(Ldarg_1); il.Emit(Newobj, TypeBuilder.GetConstructor(pair, typeof(KeyValuePair<,>).GetConstructors()[0])); });
        Type type = box.CreateType();
        Console.WriteLine(type.MakeGenericType(typeof(int)).GetMethod("Wrap").MakeGenericMethod(typeof(string)).Invoke(null, [1, "one"]));
        Console.WriteLine(type.GetGenericArguments()[0].GetGenericParameterConstraints()[0]);
        Console.WriteLine(DispatchProxy.Create<IGreeter, Greeter>().Greet(2.5));
    }

    static void Values()
    {
        EnumBuilder colour = Module.DefineEnum("Colour", TypeAttributes.Public, typeof(short));
        colour.DefineLiteral("Red", (short)1);
        colour.DefineLiteral("Blue", (short)2);
        colour.SetCustomAttribute(Attribute<FlagsAttribute>());
        Console.WriteLine(Enum.ToObject(colour.CreateType(), 3));

        TypeBuilder union = Module.DefineType("Union", TypeAttributes.Public | TypeAttributes.Sealed, typeof(ValueType));
        union.SetCustomAttribute(Attribute<StructLayoutAttribute>(LayoutKind.Explicit));
        union.DefineField("Whole", typeof(long), FieldAttributes.Public).SetCustomAttribute(Attribute<FieldOffsetAttribute>(0));
        union.DefineField("High", typeof(int), FieldAttributes.Public).SetOffset(4);
        object value = Activator.CreateInstance(union.CreateType());
        value.GetType().GetField("Whole").SetValue(value, 7L << 32);
        Console.WriteLine($"{value.GetType().GetField("High").GetValue(value)} {value.GetType().IsExplicitLayout}");
    }

    static void Globals()
    {
        FieldBuilder data = Module.DefineInitializedData("Data", [1, 2, 3, 4, 5], FieldAttributes.Public);
        MethodBuilder length = Module.DefinePInvokeMethod("strlen", "libc", Static, CallingConventions.Standard, typeof(nint), [typeof(string)], CallingConvention.Cdecl, CharSet.Ansi);
        length.SetImplementationFlags(MethodImplAttributes.PreserveSig);
        MethodBuilder read = Module.DefineGlobalMethod("Read", Static, typeof(int), [typeof(string)]);
        read.DefineParameter(1, ParameterAttributes.Optional, "text").SetConstant("abc");
        read.With(il => { il.Emit(Ldsflda, data); il.Emit(Ldarg_0); il.Emit(Call, length); il.Emit(Add); il.Emit(Ldind_U1); });
        Module.CreateGlobalFunctions();
        Console.WriteLine(Module.GetMethod("Read").Invoke(null, [Type.Missing]));
    }

    static void Refused(string name, Action<TypeBuilder> write, TypeAttributes kind = TypeAttributes.Public)
    {
        TypeBuilder type = Module.DefineType(name, kind);
        write(type);
        try { Console.WriteLine(type.CreateType()); }
        catch (TypeLoadException) { Console.WriteLine($"{name} is refused"); }
        catch (BadImageFormatException) { Console.WriteLine($"{name} is malformed"); }
    }

    static void Mistakes()
    {
        MethodInfo dispose = typeof(IDisposable).GetMethods()[0];
        void Implement(TypeBuilder type, string name, MethodAttributes attributes, params Type[] parameters) =>
            type.DefineMethodOverride(type.DefineMethod(name, attributes, null, parameters).With(_ => { }), dispose);
        void Disposable(string name, Action<TypeBuilder> write) =>
            Refused(name, type => { type.AddInterfaceImplementation(typeof(IDisposable)); write(type); });
        Disposable("Sound", type => Implement(type, "Close", Virtual));
        Disposable("NotVirtual", type => Implement(type, "Close", MethodAttributes.Public));
        Disposable("OtherSignature", type => Implement(type, "Close", Virtual, typeof(int)));
        Disposable("Twice", type => { Implement(type, "Close", Virtual); Implement(type, "Shut", Virtual); });
        Refused("Unrelated", type => Implement(type, "Close", Virtual));
        Refused("Itself", type => { MethodBuilder own = type.DefineMethod("Own", Virtual).With(_ => { }); type.DefineMethodOverride(own, own); });
        Refused("InterfaceWithBase", type => type.SetParent(typeof(Shape)), TypeAttributes.Interface | TypeAttributes.Abstract);
        Refused("Chained", type =>
        {
            MethodBuilder[] own = [.. "AB".Select(name => type.DefineMethod($"{name}", Virtual, typeof(string), []).With(il => il.Emit(Ldnull)))];
            type.DefineMethodOverride(own[0], typeof(object).GetMethod("ToString"));
            type.DefineMethodOverride(own[1], own[0]);
        });
        void Covariant(string name, Func<Type, Type> result) => Refused(name, type =>
        {
            GenericTypeParameterBuilder item = type.DefineGenericParameters("T")[0];
            item.SetGenericParameterAttributes(GenericParameterAttributes.Covariant);
            type.DefineMethod("Get", Virtual | MethodAttributes.Abstract, result(item), []);
        }, TypeAttributes.Interface | TypeAttributes.Abstract);
        Covariant("GivesArray", item => item.MakeArrayType());
        Covariant("GivesList", item => typeof(List<>).MakeGenericType(item));
        Covariant("GivesSink", item => typeof(Action<>).MakeGenericType(item));
        Covariant("GivesSinkOfSink", item => typeof(Action<>).MakeGenericType(typeof(Action<>).MakeGenericType(item)));
        Refused("HiddenBase", type => type.SetParent(typeof(Hidden)));
        Refused("SealedBase", type => type.SetParent(typeof(Nullable<>)));
        Refused("ClassAsInterface", type => type.AddInterfaceImplementation(typeof(List<int>)));
        Refused("OpenClassAsInterface", type => type.AddInterfaceImplementation(typeof(List<>)));
        Refused("OpenStructAsInterface", type => type.AddInterfaceImplementation(typeof(ArraySegment<>)));
        Refused("TooGeneric", type => type.DefineGenericParameters([.. Enumerable.Repeat("T", 65536)]));
        Refused("BadAccess", type => type.DefineField("Field", typeof(int), FieldAttributes.FieldAccessMask));
        Refused("BadInitializer", type => type.DefineConstructor(Static, CallingConventions.HasThis, []).GetILGenerator().Emit(Ret));
    }

    static void Oddities()
    {
        Console.WriteLine(Enum.GetUnderlyingType(Module.DefineEnum("OverEnum", TypeAttributes.Public, typeof(DayOfWeek)).CreateType()));
        EnumBuilder ratio = Module.DefineEnum("Ratio", TypeAttributes.Public, typeof(float));
        ratio.DefineLiteral("Half", 0.5f);
        Console.WriteLine(string.Join(", ", Enum.GetNames(ratio.CreateType())));

        TypeBuilder marked = Module.DefineType("Marked", TypeAttributes.Public);
        marked.SetCustomAttribute(Attribute<Hidden>());
        marked.SetCustomAttribute(Attribute<FlagsAttribute>());
        marked.DefineMethod("Reserved", Static | MethodAttributes.RequireSecObject).With(_ => { });
        Type type = marked.CreateType();
        Console.WriteLine($"{string.Join(", ", type.GetCustomAttributes())}; {type.GetMethod("Reserved").Attributes}; {Module.GetType("Marked\0more")}");

        // The build sees no use of a thunk in this program.
        ThreadStart callback = () => Console.WriteLine("called back");
        MethodInfo toPointer = typeof(Marshal).GetMethods().First(method => method.Name.EndsWith("PointerForDelegate") && !method.IsGenericMethod);
        unsafe { ((delegate* unmanaged<void>)(nint)toPointer.Invoke(null, [callback]))(); }
        GC.KeepAlive(callback);
    }

    static int Secret() => 7;

    static void Access()
    {
        MethodInfo secret = new Func<int>(Secret).Method;
        void Call(string name)
        {
            TypeBuilder type = Module.DefineType(name, TypeAttributes.Public);
            type.DefineMethod("Peek", Static, typeof(int), []).With(il => il.Emit(OpCodes.Call, secret));
            try { Console.WriteLine(type.CreateType().GetMethod("Peek").CreateDelegate<Func<int>>()()); }
            catch (MethodAccessException e) { Console.WriteLine(e.Message); }
        }
        Call("Stranger");

        foreach (DynamicMethod method in new DynamicMethod[] { new("Hosted", typeof(int), []), new("Owned", typeof(int), [], typeof(Shape), skipVisibility: false) })
        {
            method.GetILGenerator().Emit(OpCodes.Call, secret);
            method.GetILGenerator().Emit(Ret);
            Console.WriteLine(method.CreateDelegate<Func<int>>()());
        }

        TypeBuilder permit = Module.DefineType("System.Runtime.CompilerServices.IgnoresAccessChecksToAttribute", TypeAttributes.Public, typeof(Attribute));
        permit.DefineConstructor(MethodAttributes.Public, CallingConventions.Standard, [typeof(string)]).GetILGenerator().Emit(Ret);
        Built.SetCustomAttribute(new(permit.CreateType().GetConstructors()[0], [secret.Module.Assembly.GetName().Name]));
        Call("Intruder");
    }

    static void Main()
    {
        Built.SetCustomAttribute(Attribute<AssemblyTitleAttribute>("made here"));
        Interleaved();
        Generics();
        Values();
        Globals();
        Assembly assembly = Built.GetType("Colour").Assembly;
        Console.WriteLine($"{assembly} {assembly.IsDynamic} {assembly.ManifestModule.ScopeName} {assembly.GetCustomAttribute<AssemblyTitleAttribute>().Title}");
        Console.WriteLine(AppDomain.CurrentDomain.GetAssemblies().Contains(assembly));
        try { Module.DefineType("Lacking", TypeAttributes.Public, typeof(Shape)).CreateType(); }
        catch (TypeLoadException e) { Console.WriteLine(e.Message); }
        Mistakes();
        Oddities();
        Access();
    }
}
