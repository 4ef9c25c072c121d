using System;
using System.Runtime.CompilerServices;

namespace Cilc;

/// <summary>The exceptions for what works on <c>dotnet</c>, but not in this program.</summary>
internal static class Unsupported
{
    /// <summary>A program that can reach this is made open, so only one built with <c>--closed</c> sees it.</summary>
    /// <param name="subject">The type, member or resource that was asked about.</param>
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static Exception Metadata(object? subject = null)
    {
        Demands.Metadata();
        return Missing(subject == null ? "metadata" : "the metadata of '" + subject + "'");
    }

    /// <summary>Most programs that can ask for a base type never have a generic parameter to ask about.</summary>
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static Exception Constraints(Type parameter)
    {
        Demands.Constraints();
        return Missing("the constraints of '" + parameter + "'");
    }

    /// <summary>The calls that could get here make the program open: see <c>intrinsics/lookups.rs</c>.</summary>
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static Exception Marshalling(Type type) => Missing("the code to marshal '" + type + "'");

    /// <summary>
    /// The compiler saw no instance of the type being made, so it left out the code that one needs. Every program has
    /// this, so it does without the name of the method.
    /// </summary>
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static Exception Unconstructed(NativeType type) => new PlatformNotSupportedException(
        "This program lacks the code for an instance of '" + TypeNames.Display(type) + "'. Build it without --closed.");

    /// <summary>For a call into CoreCLR's reflection that nothing answers.</summary>
    public static Exception VmCall() => Intrinsics.IsOpen()
        ? new PlatformNotSupportedException(MethodCalled() + " is not supported in programs compiled by cilc.")
        : Metadata();

    private static Exception Missing(string need) => new PlatformNotSupportedException(
        MethodCalled() + " needs " + need + ", which a closed program lacks. Build it without --closed.");

    /// <summary>The method by which the stack last entered the core library.</summary>
    private static string MethodCalled()
    {
        string method = "Reflection";
        for (TraceLine? line = TraceLine.OfCurrentThread(); line is { IsInCoreLibrary: true }; line = line.Next)
            method = line.IsShown ? line.Method : method;
        return method;
    }
}
