//! What stands in for the parts of the framework that CoreCLR supplies.
