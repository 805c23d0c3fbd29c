"""Interval data: dissimilarities, agglomerative trees and validity indexes."""
