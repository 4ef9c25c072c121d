using System;
using System.IO;
using System.Runtime.CompilerServices;
using System.Security;

namespace Cilc;

/// <summary>An exception that the Rust side wants thrown: <c>runtime-lib/dynamic/src/failure.rs</c>. Null means none.</summary>
internal unsafe struct Failure
{
    public static void Check(Failure* failure)
    {
        if (failure != null)
            throw Take(failure);
    }

    /// <summary>Frees the failure.</summary>
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static Exception Take(Failure* failure)
    {
        FailureClass kind = Describe(failure, out byte* messageText, out byte* subjectText);
        string message = Text.Decode(messageText), subject = Text.Decode(subjectText);
        Free(failure);
        return kind switch
        {
            FailureClass.Argument => new ArgumentException(message),
            FailureClass.BadImageFormat => new BadImageFormatException(message),
            FailureClass.FileLoad => new FileLoadException(message, subject),
            FailureClass.FileNotFound => new FileNotFoundException(message, subject),
            FailureClass.MissingField => new MissingFieldException(message),
            FailureClass.MissingMethod => new MissingMethodException(message),
            FailureClass.TypeLoad => new TypeLoadException(message, subject),
            _ => new VerificationException(message),
        };
    }

    [RuntimeImport("cilc_failure_describe")]
    private static extern FailureClass Describe(Failure* failure, out byte* message, out byte* subject);

    [RuntimeImport("cilc_failure_free")]
    private static extern void Free(Failure* failure);
}
