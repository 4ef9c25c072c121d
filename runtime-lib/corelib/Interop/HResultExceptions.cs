using System;
using System.Diagnostics.Contracts;
using System.IO;
using System.Reflection;
using System.Resources;
using System.Runtime;
using System.Runtime.InteropServices;
using System.Runtime.Serialization;
using System.Security;
using System.Security.Cryptography;
using System.Threading;

namespace Cilc;

/// <summary>The exception that <c>dotnet</c> gives for each HRESULT.</summary>
internal static class HResultExceptions
{
    [Replace("System.Runtime.InteropServices.Marshal", "GetExceptionForHRInternal")]
    private static Exception For(int code, nint errorInfo)
    {
        // RuntimeWrappedException, ReflectionTypeLoadException and TargetInvocationException cannot be made from a code.
        if ((uint)code is 0x8013_153E or 0x8013_1602 or 0x8013_1604)
            return new MissingMethodException(".ctor");
        Exception exception = WithOwnMessage((uint)code) ?? WithMessage((uint)code, Describe((uint)code));
        exception.HResult = code;
        return exception;
    }

    /// <summary>For the codes that exceptions have by default.</summary>
    private static Exception? WithOwnMessage(uint code) => code switch
    {
        0x8013_106A => new AmbiguousImplementationException(),
        0x8000_211D => new AmbiguousMatchException(),
        0x8013_1600 => new ApplicationException(),
        0x8007_0057 => new ArgumentException(),
        0x8013_1502 => new ArgumentOutOfRangeException(),
        0x8007_0216 => new ArithmeticException(),
        0x8013_1503 => new ArrayTypeMismatchException(),
        0x8013_1542 => new ContractException(),
        0x8013_1430 => new CryptographicException(),
        0x8013_1605 => new CustomAttributeFormatException(),
        0x8013_1541 => new DataMisalignedException(),
        0x8002_0012 => new DivideByZeroException(),
        0x8013_1524 => new DllNotFoundException(),
        0x8013_1529 => new DuplicateWaitObjectException(),
        0x8007_0026 => new EndOfStreamException(),
        0x8013_1523 => new EntryPointNotFoundException(),
        0x8013_1500 => new Exception(),
#pragma warning disable CS0618 // The type is obsolete, but the code still maps to it.
        0x8013_1506 => new ExecutionEngineException(),
#pragma warning restore CS0618
        0x8013_1507 => new FieldAccessException(),
        0x8013_1537 => new FormatException(),
        0x8013_1620 => new IOException(),
        0x8013_1508 => new IndexOutOfRangeException(),
        0x8013_1578 => new InsufficientExecutionStackException(),
        0x8000_4002 => new InvalidCastException(),
        0x8013_1601 => new InvalidFilterCriteriaException(),
        0x8013_1531 => new InvalidOleVariantTypeException(),
        0x8013_1509 => new InvalidOperationException(),
        0x8013_153A => new InvalidProgramException(),
        0x8013_1535 => new MarshalDirectiveException(),
        0x8013_151A => new MemberAccessException(),
        0x8013_1510 => new MethodAccessException(),
        0x8013_1511 => new MissingFieldException(),
        0x8013_1532 => new MissingManifestResourceException(),
        0x8013_1512 => new MissingMemberException(),
        0x8013_1513 => new MissingMethodException(),
        0x8013_1514 => new MulticastNotSupportedException(),
        0x8013_1528 => new NotFiniteNumberException(),
        0x8000_4001 => new NotImplementedException(),
        0x8013_1515 => new NotSupportedException(),
        0x8000_4003 => new NullReferenceException(),
        0x8013_1622 => new ObjectDisposedException(),
        0x8013_153B => new OperationCanceledException(),
        0x8007_000E => new OutOfMemoryException(),
        0x8013_1516 => new OverflowException(),
        0x8007_00CE => new PathTooLongException(),
        0x8013_1539 => new PlatformNotSupportedException(),
        0x8013_1517 => new RankException(),
        0x8013_150C => new SerializationException(),
        0x8007_03E9 => new StackOverflowException(),
        0x8013_1518 => new SynchronizationLockException(),
        0x8013_1501 => new SystemException(),
        0x8013_1603 => new TargetException(),
        0x8002_000E => new TargetParameterCountException(),
        0x8013_1530 => new ThreadAbortException(),
        0x8013_1519 => new ThreadInterruptedException(),
        0x8013_1525 => new ThreadStartException(),
        0x8013_1520 => new ThreadStateException(),
        0x8013_1543 => new TypeAccessException(),
        0x8013_1534 => new TypeInitializationException(),
        0x8013_1522 => new TypeLoadException(),
        0x8013_1013 => new TypeUnloadedException(),
        0x8013_150D => new VerificationException(),
        0x8000_4005 => new COMException(),
        _ => null,
    };

    /// <summary>For the codes of Windows, of Visual Basic and of CoreCLR's loader.</summary>
    private static Exception WithMessage(uint code, string message) => code switch
    {
        0x800A_01C1 or 0x800A_01C2 => new ArgumentException(message),
        0x8007_0459 => new ArgumentOutOfRangeException(null, message),
        0x8007_000B or 0x8007_00B6 or 0x8007_00C0 or 0x8007_00C1 or 0x8007_03E6 or 0x8007_0482 or 0x8007_0570
            or 0x8013_1018 or 0x8013_101B or 0x8013_1058 or 0x8013_1107 or 0x8013_110E or 0x8013_1124 or 0x8013_1192
            or 0x8013_141D => new BadImageFormatException(message),
        0x8003_0003 or 0x8007_0003 or 0x800A_004C => new DirectoryNotFoundException(message),
        0x800A_000B => new DivideByZeroException(message),
        0x800A_003E => new EndOfStreamException(message),
        0x8007_0004 or 0x8007_0020 or 0x8007_0021 or 0x8007_006E or 0x8007_03ED or 0x8007_03EE or 0x8007_045A
            or 0x8007_0571 or 0x8013_1016 or 0x8013_1040 or 0x8013_1047 or 0x8013_1621 => new FileLoadException(message),
        0x8007_0002 or 0x8007_0015 or 0x8007_0035 or 0x8007_0043 or 0x8007_007B or 0x8007_007E or 0x8007_0485
            or 0x8007_0574 or 0x800A_0035 or 0x800C_0004 or 0x800C_0005 or 0x800C_0006 or 0x800C_0007 or 0x800C_0008
            or 0x800C_000B or 0x800C_000D => new FileNotFoundException(message),
        0x800A_0039 => new IOException(message),
        0x800A_0009 => new IndexOutOfRangeException(message),
        0x8013_11E6 => new MethodAccessException(message),
        0x800A_01CD => new MissingMemberException(message),
        0x800A_01B6 or 0x800A_01BD or 0x800A_01CA or 0x800A_01CB => new NotSupportedException(message),
        0x800A_0007 => new OutOfMemoryException(message),
        0x800A_0006 => new OverflowException(message),
        0x800A_0046 or 0x800A_01A3 or 0x8013_141A or 0x8013_141E or 0x8013_1420 or 0x8013_150A => new SecurityException(message),
        0x800A_001C => new StackOverflowException(message),
        0x8007_0005 or 0x800A_004B or 0x800A_014F => new UnauthorizedAccessException(message),
        _ => new COMException(message),
    };

    /// <summary>The text of a code, and then its number.</summary>
    private static string Describe(uint code)
    {
        const uint Win32Facility = 0x8007, FirstOfRuntime = 0x8013_0000, RuntimeCodes = 0x3000, FirstResource = 0x6000;
        string text = TextOf(code)
            ?? (code - FirstOfRuntime < RuntimeCodes
                ? "Undefined resource string ID:0x" + (code - FirstOfRuntime + FirstResource).ToString("X")
                : "Error " + (code >> 16 == Win32Facility ? code & 0xFFFF : code).ToString());
        string symbol = code switch
        {
            0x8000_4004 => " (E_ABORT)",
            0x8000_FFFF => " (E_UNEXPECTED)",
            0x8007_0005 => " (E_ACCESSDENIED)",
            0x8007_0006 => " (E_HANDLE)",
            _ => "",
        };
        return text + " (0x" + code.ToString("X8") + symbol + ")";
    }

    private static string? TextOf(uint code) => code switch
    {
        0x8007_0001 => "Incorrect function.\n",
        0x8007_0002 => "The system cannot find the file specified.\n",
        0x8007_0003 => "The system cannot find the path specified.\n",
        0x8007_0004 => "The system cannot open the file.\n",
        0x8007_0005 => "Access is denied.\n",
        0x8007_0006 => "The handle is invalid.\n",
        0x8007_0008 => "Not enough storage is available to process this command.\n",
        0x8007_000B => "An attempt was made to load a program with an incorrect format.\n",
        0x8007_000D => "The data is invalid.\n",
        0x8007_0015 => "The device is not ready.\n",
        0x8007_001F => "A device attached to the system is not functioning.\n",
        0x8007_0020 => "The process cannot access the file because it is being used by another process.\n",
        0x8007_0021 => "The process cannot access the file because another process has locked a portion of the file.\n",
        0x8007_0032 => "The request is not supported.\n",
        0x8007_0035 => "The network path was not found.\n",
        0x8007_0043 => "The network name cannot be found.\n",
        0x8007_006E => "The system cannot open the device or file specified.\n",
        0x8007_0070 => "There is not enough space on the disk.\n",
        0x8007_007A => "The data area passed to a system call is too small.\n",
        0x8007_007B => "The filename, directory name, or volume label syntax is incorrect.\n",
        0x8007_007E => "The specified module or one of its dependencies could not be found.\n",
        0x8007_00B6 => "The operating system cannot run %1.\n",
        0x8007_00B7 => "Cannot create a file when that file already exists.\n",
        0x8007_00C0 => "The operating system cannot run %1.\n",
        0x8007_00C1 => "%1 is not a valid Win32 application.\n",
        0x8007_03E6 => "Invalid access to memory location.\n",
        0x8007_03ED => "The volume does not contain a recognized file system.\n"
            + "Please make sure that all required file system drivers are loaded and that the volume is not corrupted.\n",
        0x8007_03EE => "The volume for a file has been externally altered so that the opened file is no longer valid.\n",
        0x8007_0459 => "No mapping for the Unicode character exists in the target multi-byte code page.\n",
        0x8007_045A => "A dynamic link library (DLL) initialization routine failed.\n",
        0x8007_0482 => "One of the library files needed to run this application is damaged.\n",
        0x8007_0485 => "One of the library files needed to run this application cannot be found.\n",
        0x8007_0490 => "Element not found.\n",
        0x8007_04C7 => "The operation was canceled by the user.\n",
        0x8007_0570 => "The file or directory is corrupted and unreadable.\n",
        0x8007_0571 => "The disk structure is corrupted and unreadable.\n",
        0x8007_0574 => "Logon Failure: The target account name is incorrect.\n",
        0x8007_05B4 => "This operation returned because the timeout period expired.\n",
        0x8013_1016 => "Assembly is still being loaded.",
        0x8013_1018 => "The module was expected to contain an assembly manifest.",
        0x8013_101B => "This assembly is built by a runtime newer than the currently loaded runtime and cannot be loaded.",
        0x8013_1040 => "The located assembly's manifest definition does not match the assembly reference.",
        0x8013_1047 => "The given assembly name was invalid.",
        0x8013_1058 => "Reference assemblies cannot be loaded for execution.",
        0x8013_1107 => "Old version error.",
        0x8013_110E => "File is corrupt.",
        0x8013_1124 => "Index not found.",
        0x8013_1192 => "Bad binary signature.",
        0x8013_141A => "Strong name validation failed.",
        0x8013_141D => "Invalid assembly file format.",
        0x8013_141E => "Invalid assembly public key.",
        0x8013_1420 => "Signature size mismatch.",
        0x8013_150A => "An error relating to security occurred.",
        0x8013_1621 => "Could not find or load a specific file.",
        _ => null,
    };
}
