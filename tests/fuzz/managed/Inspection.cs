using System;
using System.Linq;
using System.Reflection;
using System.Runtime.CompilerServices;

/// <summary>Asks reflection all that it knows of a type, and has its methods compiled.</summary>
static class Inspection
{
    const BindingFlags All = BindingFlags.Public | BindingFlags.NonPublic | BindingFlags.Instance | BindingFlags.Static | BindingFlags.DeclaredOnly;

    public static long Compiled { get; private set; }

    public static long Exceptions { get; private set; }

    public static void Try(Action action)
    {
        try
        {
            action();
        }
        catch (Exception)
        {
            Exceptions++;
        }
    }

    public static void Inspect(Type type)
    {
        Try(() => _ = (type.AssemblyQualifiedName, type.BaseType, type.DeclaringType, type.IsByRefLike, type.StructLayoutAttribute));
        Try(() => _ = (type.MakeArrayType().ToString(), type.IsAssignableTo(typeof(IComparable<object>)), type.CustomAttributes.Count()));
        Try(() => Array.ForEach(type.GetInterfaces(), face => type.GetInterfaceMap(face)));
        Try(() => _ = type.IsEnum ? Enum.GetValuesAsUnderlyingType(type) : Array.CreateInstance(type, 1));
        Try(() => Array.ForEach(type.GetMembers(All), member => Try(() => Inspect(member))));
        if (!type.IsGenericTypeDefinition)
            return;
        Try(() => Array.ForEach(type.GetGenericArguments(), parameter => parameter.GetGenericParameterConstraints()));
        foreach (Type argument in new[] { typeof(string), typeof(decimal) })
            Try(() => Inspect(type.MakeGenericType([.. type.GetGenericArguments().Select(_ => argument)])));
    }

    static void Inspect(MemberInfo member)
    {
        Try(() => _ = (member.ToString(), string.Concat(member.CustomAttributes)));
        if (member is FieldInfo { IsLiteral: true } field)
            field.GetRawConstantValue();
        if (member is PropertyInfo property)
            _ = (property.GetAccessors(true), property.GetRequiredCustomModifiers());
        if (member is not MethodBase method)
            return;
        Try(() => _ = (method.GetParameters().Select(it => it.RawDefaultValue).ToList(), (method as MethodInfo)?.GetBaseDefinition()));
        Try(() => _ = method.GetMethodBody() is { } body ? string.Concat(body.LocalVariables) + string.Concat(body.ExceptionHandlingClauses) : null);
        if (method is MethodInfo { IsGenericMethodDefinition: true } generic)
            method = generic.MakeGenericMethod([.. generic.GetGenericArguments().Select(_ => typeof(long))]);
        Compile(() => RuntimeHelpers.PrepareMethod(method.MethodHandle));
    }

    public static void Compile(Action compile)
    {
        compile();
        Compiled++;
    }
}
