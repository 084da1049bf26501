//! URL to key, with the rules that fired.
