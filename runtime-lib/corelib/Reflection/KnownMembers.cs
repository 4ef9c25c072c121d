using System;
using System.Globalization;
using System.Reflection;
using System.Runtime.CompilerServices;

namespace Cilc;

// In a few places the framework looks up a constant member of a constant type, to get round a cycle among its
// assemblies. In a closed program the compiler finds the member (intrinsics/lookups.rs), and these stand in for it.
// They read and write values. If anything else may be asked of one, that makes the program open.

internal static unsafe class KnownMembers
{
    /// <summary><c>member.IsDefined(typeof(FlagsAttribute), ...)</c>.</summary>
    public static bool IsFlagsEnum(MemberInfo member) =>
        member is Type { UnderlyingSystemType: RuntimeType { IsActualEnum: true } type }
        && (NativeType.Of(type).Record->Flags & RecordFlags.FlagsEnum) != 0;
}

/// <param name="offset">From the start of the object.</param>
internal sealed unsafe class KnownField<TOwner, TValue>(string name, int offset) : FieldInfo where TOwner : class
{
    public override string Name => name;
    public override Type DeclaringType => typeof(TOwner);
    public override Type ReflectedType => typeof(TOwner);
    public override Type FieldType => typeof(TValue);

    public override object? GetValue(object? target) => In(target);

    public override void SetValue(object? target, object? value, BindingFlags flags, Binder? binder, CultureInfo? culture) =>
        In(target) = (TValue)value!;

    private ref TValue In(object? target) =>
        ref Unsafe.As<byte, TValue>(ref Unsafe.Add(ref RuntimeHelpers.GetRawData((TOwner)target!), offset - sizeof(nint)));

    public override FieldAttributes Attributes => throw Unsupported.Metadata(name);
    public override RuntimeFieldHandle FieldHandle => throw Unsupported.Metadata(name);
    public override bool IsDefined(Type attribute, bool inherit) => throw Unsupported.Metadata(name);
    public override object[] GetCustomAttributes(bool inherit) => throw Unsupported.Metadata(name);
    public override object[] GetCustomAttributes(Type attribute, bool inherit) => throw Unsupported.Metadata(name);
}

internal sealed unsafe class KnownProperty<TOwner, TValue>(string name, nint getter) : PropertyInfo where TOwner : class
{
    public override string Name => name;
    public override Type DeclaringType => typeof(TOwner);
    public override Type ReflectedType => typeof(TOwner);
    public override Type PropertyType => typeof(TValue);
    public override bool CanRead => true;

    public override ParameterInfo[] GetIndexParameters() => [];

    public override object? GetValue(object? target, BindingFlags flags, Binder? binder, object?[]? index, CultureInfo? culture)
    {
        var owner = (TOwner)target!;
        try
        {
            return ((delegate*<TOwner, TValue>)getter)(owner);
        }
        catch (Exception failure)
        {
            throw new TargetInvocationException(failure);
        }
    }

    public override PropertyAttributes Attributes => throw Unsupported.Metadata(name);
    public override bool CanWrite => throw Unsupported.Metadata(name);
    public override MethodInfo[] GetAccessors(bool nonPublic) => throw Unsupported.Metadata(name);
    public override MethodInfo GetGetMethod(bool nonPublic) => throw Unsupported.Metadata(name);
    public override MethodInfo GetSetMethod(bool nonPublic) => throw Unsupported.Metadata(name);
    public override bool IsDefined(Type attribute, bool inherit) => throw Unsupported.Metadata(name);
    public override object[] GetCustomAttributes(bool inherit) => throw Unsupported.Metadata(name);
    public override object[] GetCustomAttributes(Type attribute, bool inherit) => throw Unsupported.Metadata(name);

    public override void SetValue(object? target, object? value, BindingFlags flags, Binder? binder, object?[]? index, CultureInfo? culture) =>
        throw Unsupported.Metadata(name);
}
