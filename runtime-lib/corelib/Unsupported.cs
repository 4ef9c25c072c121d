using System;
using System.Runtime.CompilerServices;

namespace Cilc;

/// <summary>The exceptions for what works on <c>dotnet</c>, but not in a compiled program.</summary>
internal static class Unsupported
{
    public static Exception MemberReflection() => NotYet("Member reflection");

    public static Exception AssemblyLoading() => NotYet("Loading assemblies, or finding types by name, at run time");

    public static Exception Instantiation() => NotYet("Instantiating a generic type at run time");

    public static Exception Resources() => NotYet("Reading embedded resources");

    public static Exception Marshalling(Type type) => NotYet("Marshalling '" + type + "', which the program does not name,");

    public static Exception CallerAssembly() => NotYet("Finding the executing or calling assembly");

    /// <summary>The compiler saw no instance of the type being made, so it left out the code that one needs.</summary>
    public static Exception Unconstructed(NativeType type) =>
        NotYet("Creating an instance of '" + TypeNames.Display(type) + "' through reflection alone");

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static Exception NotYet(string feature) =>
        new PlatformNotSupportedException(feature + " is not supported yet in programs compiled by cilc.");
}
