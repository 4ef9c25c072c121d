namespace Cilc;

/// <summary>Random bytes from the kernel. The framework reads <c>/dev/urandom</c>, which a bare root lacks.</summary>
internal static unsafe class Entropy
{
    [Replace("Interop, System.Private.CoreLib")]
    private static void GetRandomBytes(byte* buffer, int length)
    {
        if (!TryFill(buffer, length))
            Interop.Sys.GetNonCryptographicallySecureRandomBytes(buffer, length);
    }

    [Replace("Interop, System.Private.CoreLib")]
    private static void GetCryptographicallySecureRandomBytes(byte* buffer, int length)
    {
        if (!TryFill(buffer, length) && Interop.Sys.GetCryptographicallySecureRandomBytes(buffer, length) != 0)
            throw new System.Security.Cryptography.CryptographicException();
    }

    private static bool TryFill(byte* buffer, int length)
    {
        const uint WithoutWaiting = 1;
        return Libc.getrandom(buffer, length, WithoutWaiting) == length;
    }
}
