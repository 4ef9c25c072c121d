namespace Cilc;

/// <summary>
/// Calls that do nothing at run time. The compiler leaves costly facts out of a program's type records unless one of
/// these methods is reachable, so code that reads such a fact calls the one that stands for it.
/// </summary>
internal static class Demands
{
    /// <summary>Every type lists all its interfaces, in the order of reflection, and not just those tested for.</summary>
    public static void AllInterfaces() { }

    /// <summary>The value types that are elements of constructed arrays are constructed, so they can be boxed.</summary>
    public static void BoxedElements() { }

    /// <summary>Types with a <c>typeof</c> are constructed, and constructed types record their default constructor.</summary>
    public static void Activation() { }

    /// <summary>The table of stack traces has hidden methods too, and each frame's identity and IL offset.</summary>
    public static void FrameDetails() { }

    /// <summary>The optimiser keeps the calls of different statements apart, so that each has its own IL offset.</summary>
    public static void ILOffsets() { }

    /// <summary>The program has to be open: the compiler starts again, unless it was told <c>--closed</c>.</summary>
    public static void Metadata() { }

    /// <summary>The program may get hold of a generic parameter, such as the <c>T</c> of <c>List&lt;&gt;</c>.</summary>
    public static void GenericParameters() { }

    /// <summary>With <see cref="GenericParameters"/>, this counts as <see cref="Metadata"/>.</summary>
    public static void Constraints() { }
}
