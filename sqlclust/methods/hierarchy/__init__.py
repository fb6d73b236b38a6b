"""Hierarchical clustering: building trees and cutting them."""
