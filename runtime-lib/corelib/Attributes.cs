using System;

namespace Cilc;

/// <summary>
/// This static method stands in for a method of the framework. It takes <c>this</c> first (by reference for a struct),
/// and its type parameters are those of the target's type followed by the target's own. Among overloads, the target is
/// the one whose parameter types are the same; a lone overload with as many parameters need only pass them alike.
/// </summary>
/// <param name="type">The full metadata name, in any framework assembly: <c>System.Enum+EnumInfo`1</c>. After a comma it may name one.</param>
/// <param name="method">The metadata name: <c>get_Name</c>, <c>.cctor</c>. By default, that of this method.</param>
[AttributeUsage(AttributeTargets.Method, AllowMultiple = true)]
internal sealed class ReplaceAttribute(string type, string? method = null) : Attribute
{
    public string Type => type;
    public string? Method => method;
}

/// <summary>
/// This static method gets the calls of a static method of the core library, whose result it finds sooner for some
/// arguments. It passes the others on: calls from this assembly reach the target, and so do those of a static constructor
/// that runs at compile time, or of a program without AVX2. The target is named as for <see cref="ReplaceAttribute"/>, and
/// has this method's name.
/// </summary>
[AttributeUsage(AttributeTargets.Method)]
internal sealed class ShortcutAttribute(string type) : Attribute
{
    public string Type => type;
}

/// <summary>
/// This static method answers the framework's QCalls to an entry point (by default, the method's name). It runs as
/// ordinary managed code, and has the parameters of the generated, blittable extern method. It may instead name a
/// function of <c>libSystem.Native</c>, and then answers every assembly of the framework that imports it.
/// </summary>
[AttributeUsage(AttributeTargets.Method, AllowMultiple = true)]
internal sealed class QCallAttribute(string? entryPoint = null) : Attribute
{
    public string? EntryPoint => entryPoint;
}

/// <summary>
/// This extern method is a symbol of the runtime or the C library, called by the C convention with no marshalling and
/// no transition. It takes scalars, references and byrefs, and may throw.
/// </summary>
[AttributeUsage(AttributeTargets.Method)]
internal sealed class RuntimeImportAttribute(string symbol) : Attribute
{
    public string Symbol => symbol;
}

/// <summary>
/// The runtime calls this static method under the given symbol, by the C convention with no transition. Exceptions
/// pass through. Every program contains it, so hand the runtime <see cref="Intrinsics.RuntimeCallback"/> for code
/// that only some programs need.
/// </summary>
[AttributeUsage(AttributeTargets.Method)]
internal sealed class RuntimeExportAttribute(string symbol) : Attribute
{
    public string Symbol => symbol;
}

/// <summary>
/// This method has a stack frame, which no other method of this assembly does: that of the core library's method that
/// does its job on <c>dotnet</c>.
/// </summary>
[AttributeUsage(AttributeTargets.Method)]
internal sealed class ShownAsAttribute(string type, string method) : Attribute
{
    public string Type => type;
    public string Method => method;
}

/// <summary>The replacements and QCalls of this method or class count only in a closed program.</summary>
[AttributeUsage(AttributeTargets.Method | AttributeTargets.Class)]
internal sealed class ClosedOnlyAttribute : Attribute;

/// <summary>The replacements and QCalls of this method or class count only in an open program.</summary>
[AttributeUsage(AttributeTargets.Method | AttributeTargets.Class)]
internal sealed class OpenOnlyAttribute : Attribute;
