using System;
using System.Runtime.CompilerServices;
using System.Runtime.Intrinsics;

namespace Cilc;

/// <summary>Methods that the compiler expands.</summary>
internal static unsafe class Intrinsics
{
    /// <summary>The <c>ProgramRecord</c>.</summary>
    public static extern void* Program();

    /// <summary>Whether the program carries metadata and a run-time compiler. Code that this rules out is never compiled.</summary>
    public static extern bool IsOpen();

    /// <summary>Whether anything in the program can lead to <c>ControlledExecution</c>.</summary>
    public static extern bool MayBeAborted();

    /// <summary>Whether the build foresaw that, so that all code is ready for an abort.</summary>
    public static extern bool BuildHasAbortPolls();

    /// <summary>Runs the module initialisers, then the entry point. Gives false if that returns no exit code.</summary>
    public static extern bool RunMain(string[] args, out int exitCode);

    /// <summary>Runs the module initialisers of the input.</summary>
    public static extern void InitializeModule();

    /// <summary>The type handle of <typeparamref name="T"/>. It does not make the type constructed.</summary>
    public static extern MethodTable* MethodTableOf<T>() where T : allows ref struct;

    /// <summary>An instance of a class, or a box, with no constructor run and no finalizer registered.</summary>
    public static extern object Allocate<T>();

    /// <summary>A zeroed string. The length must not be negative.</summary>
    public static extern string AllocateString(int length);

    /// <summary>32 bytes, which may go past the end of their object but not into another page. It needs AVX.</summary>
    public static extern Vector256<byte> LoadPastEnd(ref byte start);

    /// <summary>Calls the object's <c>Finalize</c>.</summary>
    public static extern void Finalize(object target);

    /// <summary>The code that calls each entry in the invocation list of a delegate of this type.</summary>
    public static extern nint MulticastInvoker(Delegate target);

    /// <summary>
    /// Turns <c>&amp;Method</c>, which must be written as the argument, into code that the runtime can call as it does
    /// a <see cref="RuntimeExportAttribute"/> method.
    /// </summary>
    public static extern void* RuntimeCallback(void* method);

    /// <summary>The program's vector or other array template. Using this is what makes the compiler emit them.</summary>
    public static extern MethodTable* ArrayTemplate(bool vector);

    /// <summary>The program's table of literals. Using this is what makes the compiler fill it in.</summary>
    public static extern void* Literals();
}
